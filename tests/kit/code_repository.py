"""A project's own repository, with commits on the days that `session_page` uses."""

from tests.kit.support import git


class CodeRepository:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        git(root, "init", "--initial-branch=main")

    def commit(self, message, day, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text, encoding="utf-8")
        git(self.root, "add", "--all")
        git(self.root, "commit", "--message", message, f"--date=2026-03-{day:02}T10:05:00Z")
