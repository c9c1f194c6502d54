"""SQL migrations for the index file, and JSON Schemas for method files and JSON output."""
