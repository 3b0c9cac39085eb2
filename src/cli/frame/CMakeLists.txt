find_package(CLI11 REQUIRED)
tutti_library(cli_frame cli_client CLI11::CLI11)
