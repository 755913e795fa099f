"""Django's admin, for curating in bulk."""
