"""What is worth telling a later session: finding it, curating it, and seeing whether it works."""
