tutti_test(api_rest_test api_rest)
