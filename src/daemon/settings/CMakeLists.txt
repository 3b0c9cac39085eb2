tutti_pkg(toml tomlplusplus)
tutti_library(daemon_settings cloud_core PkgConfig::toml)
