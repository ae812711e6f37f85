"""Learns from past sessions: facts for topic pages, titles and outcomes, and rules to propose."""
