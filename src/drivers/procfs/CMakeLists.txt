tutti_library(drivers_procfs base protos)
