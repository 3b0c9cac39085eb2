tutti_pkg(libcrypto libcrypto)
tutti_library(blockd_devices blockd_io PkgConfig::libcrypto)
