"""The REST routes, the hooks' route and MCP over HTTP."""
