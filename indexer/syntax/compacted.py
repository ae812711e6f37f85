"""The header key and the sections of a compacted page."""

COMPACTED = "compacted"
FACTS = "Facts"

SECTIONS = ("Asked", FACTS, "Commits", "Errors", "Files", "Commands")
