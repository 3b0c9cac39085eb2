find_package(yaml-cpp REQUIRED)
tutti_library(cli_schema cli_text protos descriptors yaml-cpp)
