"""Turning a session's typed turns and failed commands into observations."""
