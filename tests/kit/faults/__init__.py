"""A wiki under test, and ways to interrupt the commands that write to it."""
