"""Counts the uses of pages, and scores how warm they are.

`uses` is the record, `tracking` adds to it, `decay` is the formula, `scores` and `tiebreak` apply it.
Nothing is imported here, since every search loads a part of this package.
"""
