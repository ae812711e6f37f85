"""Looks after a wiki: init, status, projects, lint and the demo."""
