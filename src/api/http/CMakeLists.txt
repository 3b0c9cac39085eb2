tutti_pkg(openssl openssl)
tutti_library(api_http base PkgConfig::openssl)
