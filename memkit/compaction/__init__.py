"""Rewrites cold pages as facts, and restores them.

A run goes `selection` -> `material` -> `drafting` (the only step with a model) -> `gate` -> `plans`, and
then `gate` again -> `applying`. `planning` joins the steps; `restoring` undoes them.
"""
