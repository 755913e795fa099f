"""What follows from sessions. docs/architecture.md gives the order in which its packages may import each other."""
