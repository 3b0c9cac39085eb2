tutti_pkg(toml tomlplusplus)
tutti_library(daemon
  api_hcc_billing
  api_hcc_flute
  api_http
  api_junimo
  api_n0stack
  api_native
  api_rest
  drivers_tls
  live_agents
  live_audit
  live_compute
  live_secrets
  live_storage
  reconcile_compute
  reconcile_framework
  reconcile_hosting
  reconcile_iscsi
  reconcile_metal
  reconcile_network
  reconcile_storage
  store_sqlite
  PkgConfig::toml
)
tutti_program(tuttid daemon)
