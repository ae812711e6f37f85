"""Putting memkit into agents' settings, and taking exactly that out again.

`clients` says what each client needs, `targets` finds it in a file, `formats` changes the file's text in
place, `ledger` keeps backups, and `changes` connects, disconnects and checks. `history` chooses the wiki and
imports into it.
"""
