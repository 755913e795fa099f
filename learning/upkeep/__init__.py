"""Changes that cut across all that is stored: forgetting, merging and redacting again."""
