tutti_pkg(prometheus prometheus-cpp-core)
tutti_library(live_monitoring
  cloud_compute
  cloud_monitoring
  drivers_net
  drivers_procfs
  drivers_qemu
  store_sqlite
  PkgConfig::prometheus
)
