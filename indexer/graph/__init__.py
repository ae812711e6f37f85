"""Follows links and shared names between pages."""
