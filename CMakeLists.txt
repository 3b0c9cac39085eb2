cmake_minimum_required(VERSION 3.25)
project(tutti VERSION 0.1.0 LANGUAGES CXX)

option(TUTTI_TESTS "Build the unit tests" ON)
option(TUTTI_PRECOMPILE "Precompile library headers; for incremental builds" OFF)
set(TUTTI_SANITIZERS "" CACHE STRING "Value for -fsanitize, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Protos.cmake)

tutti_add_folders(src)
if(TUTTI_TESTS)
  enable_testing()
  tutti_add_folders(tests/unit)
endif()
