tutti_fuzzer(rule_fuzzer
  cloud_backup cloud_billing cloud_block cloud_compute cloud_hosting cloud_hosts cloud_iam cloud_kube
  fuzz_parsers live_monitoring store_sqlite)
