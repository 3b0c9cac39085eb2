tutti_pkg(image_libraries zlib liblzma libzstd)
tutti_library(drivers_images base_digest drivers_curl PkgConfig::image_libraries)
