"""A session's title and outcome: who may set them, and that a later write keeps the better one."""

import json
import re

import pytest

from indexer.db.catalog import Scope, entries, of_session
from indexer.syntax.folding import folded, unfolded
from indexer.syntax.page import read_page
from memkit.knowledge.summaries import with_account
from memkit.notes.retracting import retract
from memkit.reading.timeline import timeline
from memkit.store.change import writing
from tests.kit.clones import converge
from tests.kit.histories import change, session_log

TITLE, OUTCOME = "Release connections before payment", "The queue *drains* [again]."
START = change("lynx")[:5]


def page_of(clone, session="lynx"):
    return read_page(clone.root, of_session(clone.workspace.refresh(), session)[0].path)


def told(clone):
    (row,) = (row for row in timeline(clone.workspace.refresh(), Scope()) if row.page.session == "lynx")
    return row


def learn(clone):
    page = page_of(clone)
    with writing(clone.workspace, "Learn") as saving:
        saving.edit(page.path, lambda text: with_account(page.path, text, TITLE, OUTCOME, page.turns[-1].id))


def test_commits_give_the_title_and_the_outcome_once_they_are_made(shop, home):
    shop.take(session_log(home / "logs", "lynx", START))
    assert told(shop).page.title == "Checkout stalls on the lynx queue, please mend it"
    commits = [("Bash", {"command": f"git commit -m 'Drain lynx shard {number}'"}) for number in range(30)]
    shop.take(session_log(home / "logs", "lynx", START + commits))
    row = told(shop)
    assert row.page.title == "Drain lynx shard 0" and row.result.endswith("shard 2; and 27 more commits")
    assert len(row.outcome.all("commit")) == 30 and "- And 18 more commits." in page_of(shop).text
    assert "`claude --resume lynx`" in page_of(shop).derived.text


def test_a_models_account_outlasts_a_capture_and_goes_with_a_retracted_turn(shop, home):
    shop.take(session_log(home / "logs", "lynx", START))
    learn(shop)
    shop.take(session_log(home / "logs", "lynx", change("lynx")))
    assert (told(shop).page.title, told(shop).result) == (TITLE, OUTCOME)
    assert "**Outcome (model):**" in page_of(shop).text and "**Commit:**" in page_of(shop).text
    retract(shop.workspace, f"{page_of(shop).id}#{page_of(shop).turns[1].id}", "It was another queue.")
    assert "drains*" not in page_of(shop).text and told(shop).result == "Drain the lynx queue"


@pytest.mark.parametrize("edited", ["title: ", "# ", "(?:title: |# )"])
def test_a_persons_title_and_outcome_beat_a_models_and_a_commits(shop, home, edited):
    shop.take(session_log(home / "logs", "lynx", [*START, ("agent", "The lynx queue is mended. " * 20)]))
    page = page_of(shop)
    text = re.sub(rf"(?m)^({edited})Checkout stalls.*", r"\1lynx queue", page.text)
    shop.write(page.path, re.sub(r"(\*\*Outcome:\*\*) “.*”", r"\1 Only half done.", text))
    learn(shop)
    shop.take(session_log(home / "logs", "lynx", [*START, ("agent", "x"), *change("lynx")]))
    assert re.search(rf"(?m)^{edited}lynx queue$", page_of(shop).text) and TITLE not in page_of(shop).text
    assert told(shop).result == "Only half done."


def test_a_title_learned_on_one_clone_beats_a_commits_on_another(pair, home):
    one, two = pair
    one.take(session_log(home / "logs", "lynx", START))
    converge(one, two)
    learn(one)
    two.take(session_log(home / "logs", "lynx", change("lynx")))
    converge(two, one)
    assert (told(two).page.title, told(two).result) == (TITLE, OUTCOME)
    assert "conflicts" not in page_of(two).fields and "<<<<" not in page_of(two).text


def test_a_session_is_on_every_branch_that_it_worked_on_and_joins_none_to_another(shop, home):
    shop.take(session_log(home / "logs", "mail", change("mail"), branch="refund-mail", day=7))
    log = session_log(home / "logs", "lynx", change("lynx"), day=8)
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    for row, branch in zip(rows[2:], ["shop-17-queues", "refund-mail", "main"], strict=False):
        row["gitBranch"] = branch
    for count in (1, len(rows)):
        log.write_text("".join(json.dumps(row) + "\n" for row in rows[:count]))
        shop.take(log)
    for branch in ("main", "shop-17-queues", "refund-mail"):
        assert "lynx" in {page.session for page in entries(shop.workspace.refresh(), Scope(branch=branch))}
    queues, mail = (
        shop.read(f"overviews/shop/work/{name} overview.md") for name in ("SHOP-17", "refund-mail")
    )
    assert "lynx" in queues and "lynx" in mail and "walrus" not in mail


@pytest.mark.parametrize(("old", "new"), [(r"(\[!tools.*\n)", r"\1>\n"), (r"> - \*\*", "> *   **")])
def test_a_callout_that_a_formatter_touched_is_still_unfolded(old, new):
    text = folded("Said.\n\n" + "".join(f"- **Edit** `{name}.py` ^{name * 8}\n" for name in "abc"))
    touched = re.sub(old, new, text)
    assert touched != text and ">" not in unfolded(touched) and folded(touched).count("[!tools]") == 1
