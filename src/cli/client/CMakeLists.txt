tutti_pkg(toml tomlplusplus)
tutti_library(cli_client cli_schema PkgConfig::grpc PkgConfig::toml)
