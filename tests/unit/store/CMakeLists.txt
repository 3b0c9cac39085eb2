tutti_test(store_test store_sqlite)
