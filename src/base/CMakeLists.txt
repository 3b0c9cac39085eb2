tutti_library(base absl::status absl::statusor absl::time fmt::fmt spdlog::spdlog PkgConfig::sodium Threads::Threads)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS TUTTI_VERSION="${PROJECT_VERSION}" SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
