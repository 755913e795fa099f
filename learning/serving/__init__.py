"""What is told to an agent: the answers to its hooks, the briefing and recall."""
