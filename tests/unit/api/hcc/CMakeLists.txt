tutti_test(api_hcc_test api_hcc)
