"""Scoring how a session went."""
