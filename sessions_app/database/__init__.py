"""The database: migrating, backups, transaction locks and deferred writes."""
