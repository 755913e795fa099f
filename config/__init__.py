"""Settings, URLs, the launcher and the processes. Wiring only."""
