"""Composing the daily digest, and mailing it once."""
