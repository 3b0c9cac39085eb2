tutti_test(api_http_test api_http drivers_tls)
