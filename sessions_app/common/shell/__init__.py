"""Understanding a shell line without running it."""
