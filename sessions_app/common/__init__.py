"""What the hooks and the server both use. Standard library only."""
