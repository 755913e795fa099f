"""What is told to the person: health, metrics and the digest."""
