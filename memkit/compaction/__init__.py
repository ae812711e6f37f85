"""Folds the transcripts of cold pages away, and restores them.

A run goes `selection` -> `rendering` -> `gate` -> `plans`, and then `gate` again -> `applying`. `planning`
joins the steps, and first has `memkit.learning` read the sessions that need it. `restoring` undoes them.
"""
