tutti_library(drivers_blockd base protos)
