tutti_pkg(uring liburing)
tutti_library(blockd_io base PkgConfig::uring)
