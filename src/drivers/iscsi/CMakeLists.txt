tutti_library(drivers_iscsi base)
