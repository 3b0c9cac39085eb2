tutti_pkg(toml tomlplusplus)
tutti_library(daemon
  api_http
  api_native
  live_audit
  reconcile_framework
  store_sqlite
  PkgConfig::toml
)
tutti_program(tuttid daemon)
