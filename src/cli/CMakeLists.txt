tutti_program(tutti cli_commands)
