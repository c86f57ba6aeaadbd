"""JSON Schemas: data only."""
