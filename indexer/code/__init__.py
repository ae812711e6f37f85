"""Searches a repository's source by definition. Needs the `code` extra.

`sources` chooses and reads the files, `grammars` and `definitions` cut them up, `store` keeps the index
current, and `search` ranks.
"""
