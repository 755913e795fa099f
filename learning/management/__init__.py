"""The commands for learning, memories, search and the digest."""
