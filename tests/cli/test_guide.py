"""A bare `memkit`, and each set-up command, say what to do next."""

from tests.kit.support import claude_log


def next_step(done):
    return next(line for line in done.stdout.splitlines() if line.startswith("Next:"))


def test_the_path_leads_from_import_to_the_vault(memkit, home):
    assert "import`" in next_step(memkit()) and not memkit.wiki.exists()
    claude_log(home / ".claude/projects/-work-shop", "one", ["Cap the pool", "The pool is capped at 20."])
    imported = memkit("import")
    assert " ask " in next_step(imported) and "connect`" in imported.stdout.splitlines()[-1]
    assert "1 session in ~/memkit" in memkit().stdout and "connect`" in next_step(memkit())
    assert "llm.command" in memkit("connect", "claude-code").stdout.splitlines()[-1]
    (memkit.wiki / "Pool.md").write_text("---\ntype: topic\n---\n")
    assert "Obsidian" in next_step(memkit())
    memkit("disconnect")
    assert "connect`" in next_step(memkit())


def test_an_import_that_finds_nothing_does_not_suggest_asking(memkit):
    assert "name them" in memkit("import").stdout.splitlines()[-1]
