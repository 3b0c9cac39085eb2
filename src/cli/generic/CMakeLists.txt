tutti_library(cli_generic cli_frame)
