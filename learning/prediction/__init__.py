"""Naming the files that a session will open next."""
