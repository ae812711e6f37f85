"""Removes text from pages, git's history and local files. `docs/removal.md` is the specification.

`cleaning` says what any version of any file becomes. `forgetting` and `scrubbing` apply it to the working
files, `rewriting` to git's history, and `traces` deletes what this machine derived from the text.
"""
