"""Ranking signatures against a query."""
