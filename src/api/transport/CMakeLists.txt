tutti_library(api_transport cloud_core PkgConfig::grpc)
