"""Deciding whether a guard trips. The hook and the backtest share this code."""
