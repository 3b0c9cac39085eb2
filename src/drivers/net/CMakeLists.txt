tutti_pkg(mnl libmnl)
tutti_library(drivers_net base PkgConfig::mnl)
