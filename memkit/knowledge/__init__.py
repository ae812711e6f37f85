"""Derives each session's account and summary from the index. It writes nothing: `store.deriving` does."""
