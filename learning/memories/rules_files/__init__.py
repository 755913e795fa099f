"""Rules files: rules with their guards, as TOML."""
