"""This machine's part: the database, backups, the local server and the agents' installers."""
