tutti_library(cli_text base)
