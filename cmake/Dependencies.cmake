# The libraries that many folders use. A folder finds the ones that only it needs with tutti_pkg().

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# tutti_pkg(NAME MODULE...) makes the target PkgConfig::NAME from pkg-config modules.
macro(tutti_pkg name)
  if(NOT TARGET PkgConfig::${name})
    pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${ARGN})
  endif()
endmacro()

tutti_pkg(sodium libsodium)
tutti_pkg(grpc grpc++)

if(TUTTI_TESTS)
  find_package(GTest REQUIRED)
endif()
