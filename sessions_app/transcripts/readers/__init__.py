"""Turning an agent's records into events, with one reader for each agent."""
