tutti_library(fuzz_support blockd_devices blockd_nvme)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests/fuzz)
