"""Enforcing guards beside the agent, without the server."""
