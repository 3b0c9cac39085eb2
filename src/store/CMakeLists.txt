tutti_library(store base)
