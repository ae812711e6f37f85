"""Knows this machine: where local files live, how they are replaced, and whether memory is paused."""
