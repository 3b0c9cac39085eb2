tutti_pkg(crypto libcrypto)
tutti_library(cli_commands cli_generic PkgConfig::crypto)
