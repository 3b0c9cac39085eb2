tutti_test(cli_test cli_commands)
