"""Writes, reviews and retracts notes: what a person or an agent chose to remember."""
