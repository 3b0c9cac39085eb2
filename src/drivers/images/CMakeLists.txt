tutti_pkg(image_libraries libcurl libcrypto zlib liblzma libzstd)
tutti_library(drivers_images base protobuf::libprotobuf PkgConfig::image_libraries)
