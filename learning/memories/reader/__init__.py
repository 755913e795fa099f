"""The reader: an LLM, or the agent in a session, reads typed turns in batches and says what to remember."""
