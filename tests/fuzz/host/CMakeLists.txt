tutti_fuzzer(host_fuzzer drivers_blockd drivers_iscsi drivers_mysql drivers_net drivers_qemu drivers_tls
  fuzz_parsers guest)
