tutti_pkg(isal libisal)
tutti_library(blockd_nvme blockd_io PkgConfig::isal)
