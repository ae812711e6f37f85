"""Sharing a wiki through a git remote. `docs/sync.md` is the specification.

`run` is the command and `publishing` pushes one page. `pulling` takes the remote's changes in,
`remote` talks to the network, and `scanning` stands before every push.
"""
