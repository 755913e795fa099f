"""The database: migrating, backups, locks and deferred writes."""
