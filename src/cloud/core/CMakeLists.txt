tutti_library(cloud_core protos store)
