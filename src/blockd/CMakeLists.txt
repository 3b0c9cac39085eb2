tutti_library(blockd blockd_nbd drivers_blockd)
tutti_program(tutti-blockd blockd)
