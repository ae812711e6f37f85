"""The generated lists under `overviews/`. They are made from the index, and git ignores them."""
