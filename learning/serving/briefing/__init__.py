"""The text that a new session starts with."""
