"""What each session did on each branch, and its title and summary."""
