"""A session's turns and failed commands to observations."""
