tutti_pkg(curl libcurl)
tutti_library(drivers_bmc base drivers_tls protos PkgConfig::curl)
