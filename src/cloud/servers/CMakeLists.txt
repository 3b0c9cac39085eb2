tutti_pkg(crypto libcrypto)
tutti_library(cloud_servers cloud_iscsi cloud_metal cloud_network cloud_storage PkgConfig::crypto)
