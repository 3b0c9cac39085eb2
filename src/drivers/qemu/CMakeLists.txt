tutti_library(drivers_qemu base)
