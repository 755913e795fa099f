"""Projects: which one a folder belongs to, and mapping, merging, ignoring and sharing them."""
