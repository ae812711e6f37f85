"""Merges two versions of a wiki in memory."""
