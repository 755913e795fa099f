"""Holding the agent to its instruction files: finding their rules, and counting how often each was broken."""
