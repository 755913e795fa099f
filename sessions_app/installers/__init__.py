"""Connecting each agent on this machine: its hooks, slash commands and MCP server."""
