"""Chooses and renders the text that is injected into an agent's session."""
