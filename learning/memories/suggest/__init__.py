"""A project's observations to suggestions."""
