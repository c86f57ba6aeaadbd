"""Rule entries and catalogs: data only."""
