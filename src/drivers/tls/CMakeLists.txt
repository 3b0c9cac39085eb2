tutti_pkg(openssl openssl)
tutti_library(drivers_tls base PkgConfig::openssl)
