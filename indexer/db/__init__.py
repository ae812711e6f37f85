"""Keeps the SQLite index in step with the files, and looks pages up in it."""
