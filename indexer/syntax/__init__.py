"""Reads a page's bytes: encoding, header, turns, links and passages."""
