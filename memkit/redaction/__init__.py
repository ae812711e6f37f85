"""Finds secrets and private text, and replaces them before anything is written.

`providers`, `labels` and `rules` say what a secret looks like, `values` tells one from code and
placeholders, `scanner` runs the rules, and `private` handles `<private>` tags.
"""

from memkit.redaction.redactor import Finding, Redactor

__all__ = ["Finding", "Redactor"]
