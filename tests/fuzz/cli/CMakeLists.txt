tutti_fuzzer(cli_fuzzer cli_commands daemon_settings fuzz_parsers)
if(TUTTI_FUZZERS) # The library `daemon` would bring the whole product with it.
  target_sources(cli_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/daemon/flags.cc)
endif()
