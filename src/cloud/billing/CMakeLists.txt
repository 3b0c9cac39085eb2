tutti_library(cloud_billing cloud_core absl::int128)
