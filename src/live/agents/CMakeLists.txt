tutti_library(live_agents base protos PkgConfig::grpc)
