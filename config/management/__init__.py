"""The commands that start, stop and check the processes."""
