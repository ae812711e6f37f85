"""Counts the uses of pages, and scores how warm they are."""
