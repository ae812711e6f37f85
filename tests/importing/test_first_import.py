"""A first import indexes what it has in memory, and must agree with an index built from the files."""

import json
import random

import pytest

from indexer.db.refresh import Intake, rebuild
from indexer.db.schema import PAGE_TABLES
from memkit import Wiki
from memkit.importing import pages, run
from memkit.importing.report import ImportRequest
from memkit.store import commits
from tests.kit.support import claude_log, git
from tests.sources.reading import write
from tests.sources.samples import SAMPLES
from tests.sources.test_claude_code import agent, call, result, user

PIECES = [
    *("Fix the pool timeout in db/pool.py", "never use mocks here", "See ENT-53.", "[[Note]] and #tag"),
    *("[a](b.md)", "ends in ^abc123", "# Plan: cap it\n", "```mermaid\ngraph\n```", "\n\n", "`open", "  "),
    *(
        "Warum ist die Verbindung so langsam?",
        "连接池超时了",
        "<!-- memkit:summary 0 -->\n",
        "<!-- /memkit -->",
    ),
    *("Next steps:\n- ship it", "getUserById", "\\", "**Bash (failed)** x", "%% a %%", "| a | b |\n|-|-|"),
]


def random_records(chance, number):
    def text():
        return " ".join(chance.choices(PIECES, k=chance.randint(1, 4)))

    records = []
    for turn in range(chance.randint(1, 3)):
        records.append(user(text()))
        for step in range(chance.randint(0, 5)):
            key = f"c{turn}-{step}"
            edit, shell = call(key, "Edit", file_path="db/pool.py"), call(key, "Bash", command=text())
            records += [chance.choice([edit, shell]), result(key, f"error: {text()}", chance.random() < 0.2)]
        records.append(agent(text()))
    branch = chance.choice(["main", "ent-7-pool", "fix/x"])
    return [record | {"sessionId": f"s{number}", "gitBranch": branch} for record in records]


def contents(index):
    """Every row by its page's path, without the numbers and stamps that two builds may give differently."""
    paths = dict(index.rows("SELECT number, path FROM pages"))
    rows = {"pages": sorted((row[1], *row[3:]) for row in index.rows("SELECT * FROM pages"))}
    for table in PAGE_TABLES:
        rows[table] = sorted(
            json.dumps([paths[n], *row], default=bytes.hex)
            for n, *row in index.rows(f"SELECT * FROM {table}")
        )
    return rows, index.rows("SELECT * FROM vocabulary WHERE term < char(57344)")


@pytest.mark.parametrize("seed", range(2))
def test_the_index_of_an_import_equals_a_rebuilt_one(wiki, home, monkeypatch, seed):
    chance = random.Random(seed)
    for number in range(70):
        write(home / "logs" / f"s{number}.jsonl", random_records(chance, number))
    for name, sample in SAMPLES.items():
        sample(home / "logs" / name, PIECES[:2])
    taken = []
    monkeypatch.setattr(pages.Intake, "add", lambda *a, add=Intake.add: (taken.append(1), add(*a)))
    monkeypatch.setattr(commits, "_STAGED_EARLY", 10)
    report = run.import_logs(wiki, ImportRequest([home / "logs"]))
    assert report.new == len(taken) > 70 and git(wiki.root, "status", "--porcelain") == ""
    imported = contents(wiki.refresh())
    rebuild(wiki.index)
    assert imported == contents(wiki.index)


def test_an_edit_during_the_import_is_indexed(wiki, home, monkeypatch):
    def edit_then_flush(intake, flush=Intake.flush):
        for file in wiki.root.glob("sessions/**/*.md"):
            file.write_text(file.read_text().replace("walrus", "otters"))
        flush(intake)

    monkeypatch.setattr(Intake, "flush", edit_then_flush)
    run.import_logs(wiki, ImportRequest([claude_log(home / "logs", "a", ["Name it", "The walrus"])]))
    assert Wiki(wiki.root).search("otters", track=False)
