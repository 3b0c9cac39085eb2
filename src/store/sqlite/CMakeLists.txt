tutti_pkg(sqlite sqlite3)
tutti_library(store_sqlite store PkgConfig::sqlite)
