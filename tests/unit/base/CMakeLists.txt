tutti_test(base_test base)
