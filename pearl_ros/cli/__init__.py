"""The `pearl` command. Each subcommand imports what is slow to import only when it runs."""
