"""Derives summaries and overviews from the index. It writes nothing: `store.deriving` does."""
