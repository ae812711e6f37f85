"""Finds the rules that a user has stated in past sessions, and proposes them."""
