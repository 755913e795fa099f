"""The web process, the worker, and what starts and supervises them."""
