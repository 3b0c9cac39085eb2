tutti_library(cloud_iam cloud_core)
