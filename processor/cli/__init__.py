"""The `streammeans` command: one thin file for each subcommand."""
