tutti_library(live_audit cloud_core)
