"""Showing results: one `Report`, many formats."""
