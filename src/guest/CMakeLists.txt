# Without TLS, gRPC is much smaller, and a node loads it from its network disk at each boot.
tutti_pkg(grpc_plain grpc++_unsecure)
tutti_library(guest drivers_procfs PkgConfig::grpc_plain)
tutti_program(tutti-guest guest)
