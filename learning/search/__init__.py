"""Listing sessions, and finding them by words and by meaning."""
