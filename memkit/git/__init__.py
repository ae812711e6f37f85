"""Reads and writes the git repository around a wiki."""
