"""Ranks pages and passages for a query."""
