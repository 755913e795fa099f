"""Turning a project's observations into suggestions."""
