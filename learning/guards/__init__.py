"""Checks attached to memories: editing, proposing and backtesting them. The client enforces them."""
