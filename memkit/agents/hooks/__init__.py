"""Answers the events that agents send to `memkit hook`."""
