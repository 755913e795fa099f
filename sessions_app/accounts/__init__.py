"""Users, device tokens, signing in and the upload allowance."""
