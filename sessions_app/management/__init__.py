"""The commands for connecting, tokens and backups, and the base of all commands."""
