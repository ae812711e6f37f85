"""Writes the wiki format: ids, headers, file names and titles."""
