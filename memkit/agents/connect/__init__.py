"""Putting memkit into agents' settings, and taking exactly that out again.

`clients` says what each client needs, `entries` and `targets` find it in a file, `formats` changes the
file's text in place, `ledger` keeps backups, `changes` connects and disconnects, and `status` checks.
`history` chooses the wiki and imports into it.
"""
