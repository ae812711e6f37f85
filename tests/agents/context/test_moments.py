"""When the hooks speak: at a start, on a prompt, on an edit and on an error."""

import json

import pytest

from indexer.db.catalog import of_session
from memkit.agents.hooks.events import AGENTS
from memkit.notes.remembering import remember
from tests.kit import events as e
from tests.kit.support import claude_log, git

ERROR = "LinkError: undefined symbol: zstd_compress_block in /tmp/build-41/pack.o"
LONG_QUESTION = (
    "on another matter, tell me why the checkout connection pool is capped at twenty in production"
)


@pytest.fixture
def shop(home):
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    git(home, "init", "--quiet", "--initial-branch=main", home / "shop")
    return home / "shop"


@pytest.fixture
def add(home, shop):
    """Import a session whose turns were on `branches`, the last of them from then on."""

    def session(name, texts, branches=("main",), start="2026-03-04T10:00", **fields):
        log = claude_log(home / "logs", name, texts, cwd=shop, start=start)
        records = [json.loads(line) | fields for line in log.read_text().splitlines()]
        for number, record in enumerate(records):
            record["gitBranch"] = branches[min(number, len(branches) - 1)]
        log.write_text("".join(json.dumps(record) + "\n" for record in records))
        return e.add_log(home, log)

    return session


def write_topic(workspace, session, sections, title="Connection pool"):
    """Write facts from `session`, each a text and its further details, under their headings."""
    page, lines = of_session(workspace.refresh(), session)[0], []
    for heading, facts in sections.items():
        lines += [f"## {heading}"]
        for text, details in facts:
            lines += [
                f"- {text} <!-- session: {page.id}; {details} --> ^{title[0].lower()}act{len(lines):03}"
            ]
    (workspace.root / "topics/shop").mkdir(parents=True, exist_ok=True)
    text = "\n".join(
        ["---", "type: topic", f"id: {title[0].lower()}opic00001", "project: shop", "---", *lines, ""]
    )
    (workspace.root / f"topics/shop/{title}.md").write_text(text)
    workspace.refresh(complete=True)


def start_on(shop, branch):
    (shop / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")
    return e.told(e.start(cwd=shop))


def test_a_feature_branch_is_told_its_own_work_and_the_default_branch_nothing_old(add, shop):
    add("first", ["start the refund job", "The refund job is drafted."], ("main", "refunds"))
    add("second", ["mail the refunds", "Refund mails go out."], ("refunds",), "2026-03-05T10:00")
    add("other", ["speed up the search", "Search is cached."], ("search",), "2026-03-06T10:00")
    text = start_on(shop, "refunds")
    assert text.index("Refund mails") < text.index("refund job") and "earch is cached" not in text
    assert start_on(shop, "main") == start_on(shop, "fresh") == ""


@pytest.mark.parametrize("default", ["main", "stable"])
def test_the_default_branch_gets_one_line_for_a_session_of_the_last_day(add, shop, default):
    git(shop, "symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")
    add("old", ["round the prices", "Prices are rounded."], (default,))
    add("today", ["move refunds to the queue", "The retry test still fails."], (default,), e.TODAY)
    (line,) = start_on(shop, default).splitlines()[3:-1]
    assert "retry test still fails" in line


def test_an_unattended_run_is_not_the_users_work_nor_words(add, shop):
    prompt = "Scan the lock file for security advisories."
    add("nightly", [prompt, "None were found."], ("deps",), e.TODAY, entrypoint="sdk-cli")
    assert start_on(shop, "deps") == ""
    text = e.told(e.prompt("which security advisories are in the lock file?", cwd=shop))
    assert "a script asked" in text and "user said" not in text


def test_a_start_has_the_branchs_current_facts_and_names_the_topics(add, shop):
    workspace = add("old", ["raise the cap", "Raised."], ("pool",))
    write_topic(workspace, "old", {"Decided": [("The cap is 50.", "")], "Earlier": [("The cap is 20.", "")]})
    text = start_on(shop, "pool")
    assert "“The cap is 50.”" in text and "20." not in text and "“Connection pool”" in text
    text = start_on(shop, "main")
    assert "cap is" not in text and "“Connection pool”" in text


def test_after_the_first_prompt_only_a_long_one_on_a_new_subject_is_answered(add, shop):
    add("old", ["what about the pool?", e.POOL])

    def after(first, prompt):
        e.told(e.prompt(first, cwd=shop, session=first + prompt))
        return e.POOL in e.told(e.prompt(prompt, cwd=shop, session=first + prompt))

    assert after("hello", e.POOL_PROMPT) and after("translate the footer into Danish", LONG_QUESTION)
    assert not after("translate the footer into Danish", e.POOL_PROMPT)


def test_a_follow_up_on_what_the_session_itself_discussed_is_not_answered(add, shop):
    add("old", ["what about the pool?", e.POOL])
    e.told(e.prompt("translate the footer into Danish", cwd=shop, session="now"))
    add("now", ["translate the footer", f"By the way: {LONG_QUESTION}"], start=e.TODAY)
    assert e.told(e.prompt(LONG_QUESTION, cwd=shop, session="now")) == ""


def test_a_passage_comes_with_the_later_one_on_its_subject(add, shop):
    add("old", ["what about the pool?", e.POOL])
    add("raised", ["raise it", "The checkout connection pool now allows fifty."], start="2026-04-01T10:00")
    add("last", ["and the footer?", "The checkout footer is Danish."], start="2026-05-01T10:00")
    text = e.told(e.prompt(e.POOL_PROMPT, cwd=shop))
    assert text.index("twenty") < text.index("fifty") and "Danish" not in text


def test_a_long_bug_report_brings_the_chat_that_decided_it(add, shop):
    decision = (
        "Vouchers round half to even in apply_voucher, since the ledger reconciles against the acquirer."
    )
    add("old", ["how should vouchers round?", decision])
    for number, subject in enumerate(["footer", "search", "avatars", "login"]):
        add(f"s{number}", [f"a customer saw a wrong {subject} yesterday", f"I fixed the {subject} page."])
    report = """A customer wrote in yesterday evening about a wrong total. Steps: put two mugs in the basket,
    enter SPRING, pay. Expected 18.05, got 18.04. It seems apply_voucher rounds oddly, and finance says
    the ledger no longer reconciles. Seen on Firefox and Safari, on staging too. Please find and fix it."""
    assert decision in e.told(e.prompt(report, cwd=shop))


@pytest.mark.parametrize("is_learned", [False, True])
def test_many_words_in_one_place_stand_out_where_every_session_has_them(add, shop, is_learned):
    words = ["voucher", "basket", "ledger", "bank", "refund", "invoice", "euro", "tax", "cents", "totals"]
    filler = "We went over the mail templates and the footer once more. " * 20
    for number in range(10):  # each has all the words, but only some of them together
        add(f"s{number}", [" ".join(words[:6]), filler, " ".join(words[6:]), filler])
    workspace = add("old", ["go on", filler, "which way?", f"Round half to even: {' '.join(words[::-1])}."])
    if is_learned:
        write_topic(workspace, "old", {"Decided": [("The logo is teal.", "")]})
    assert "half to even" in e.told(e.prompt(f"Something is off with {' and with '.join(words)}.", cwd=shop))


def test_many_rules_on_a_subject_do_not_hide_its_session(add, shop):
    workspace = add(
        "old", ["what about the pool?", f"{e.POOL} {'We also went over the mail templates. ' * 30}"]
    )
    (workspace.root / "notes").mkdir(exist_ok=True)
    for number in range(30):
        rule = f"Checkout connection pool {number} is capped at twenty."
        (workspace.root / f"notes/r{number}.md").write_text(f"---\ntype: feedback\n---\n{rule}\n")
    workspace.refresh(complete=True)
    assert "pgbouncer" in e.told(e.prompt(e.POOL_PROMPT, cwd=shop))


def test_a_current_fact_comes_in_place_of_its_sessions_passages(add, shop):
    workspace = add("old", ["what about the pool?", e.POOL])
    facts = {"Decided": [("The checkout connection pool is capped at fifty.", "")]}
    write_topic(
        workspace, "old", facts | {"Earlier": [("The checkout connection pool is capped at twenty.", "")]}
    )
    text = e.told(e.prompt("what is the checkout connection pool capped at?", cwd=shop))
    assert "fifty" in text and "twenty" not in text


@pytest.mark.parametrize("file", ["db/pool.py", "{shop}/db/pool.py"])
def test_an_edit_gets_its_files_gotchas_and_decisions_once(add, shop, file):
    workspace, here = add("old", ["tune the pool", "Tuned."]), "files: db/pool.py"
    decided = [(f"Limit {number} is fixed.", here) for number in range(5)]
    elsewhere = [("The mail pool is lazy.", "files: mail/pool.py")]
    sections = {"Done": [("It was renamed.", here)], "Decided": decided + elsewhere}
    write_topic(workspace, "old", sections | {"Gotcha": [("Idle sockets are dropped.", here)]})
    remember(workspace, "db/pool.py keeps no metrics.", note_type="decision", project="shop")
    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Edit",
        "tool_input": {"file_path": file.format(shop=shop)},
    }
    text = e.told(e.start(cwd=shop) | call)
    assert text.index("no metrics") < text.index("Idle sockets") < text.index("Limit") and "- 2 more" in text
    assert "renamed" not in text and "mail" not in text
    assert e.told(e.start(cwd=shop) | call) == ""


def failed_then(home, *calls, failed="make pack"):
    """Import a session in which a command fails with ERROR, and these commands or edits then work."""
    log = claude_log(
        home / "logs", "old", ["build it", "It fails as expected.", *["-"] * 2 * len(calls), "-", "-"]
    )
    records = [json.loads(line) for line in log.read_text().splitlines()]
    for number, call in enumerate([failed, *calls]):
        tool = ("Edit", {"file_path": call}) if call.endswith(".c") else ("Bash", {"command": call})
        use = {"type": "tool_use", "id": f"c{number}", "name": tool[0], "input": tool[1]}
        output = "PLANTED" if number else f"PLANTED\n{ERROR}"
        result = {
            "type": "tool_result",
            "tool_use_id": f"c{number}",
            "is_error": not number,
            "content": output,
        }
        for record, role, block in zip(
            records[2 + 2 * number :], ("assistant", "user"), (use, result), strict=False
        ):
            record |= {"type": role, "message": {"role": role, "content": [block]}}
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    return e.add_log(home, log)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_known_error_brings_the_command_that_failed_and_the_one_that_worked(home, agent):
    failed_then(home, "ls lib", "make pack LDFLAGS=-lzstd")
    text = e.told(e.failure(f"cc pack.c\n{ERROR.replace('/tmp/build-41', '/home/x/out')}", agent), agent)
    assert "failed: “make pack”\n  then worked: “make pack LDFLAGS=-lzstd”" in text
    assert not any(words in text for words in ("PLANTED", "undefined symbol", "as expected"))
    assert e.told(e.failure(ERROR, agent), agent) == ""
    assert e.told(e.failure("ld: error: cannot open output file", agent, session="b"), agent) == ""


@pytest.mark.parametrize(
    ("calls", "told"),
    [
        (["apt install libzstd-dev", "make pack"], "then ran: “apt install libzstd-dev”"),
        (["git status", "pack.c", "make pack"], "”\n  then edited: “pack.c”"),
        (["gmake pack"], "then worked: “gmake pack”"),
        ([], ""),
        (["make pack"], ""),
        (["make clean"], ""),
        (["make pack | tail"], ""),
        (["grep pack"], ""),
        (["a.c", "b.c", "c.c", "d.c", "make pack"], ""),
    ],
)
def test_a_known_error_brings_nothing_unless_its_fix_is_plain(home, calls, told):
    failed_then(home, *calls)
    text = e.told(e.failure(ERROR))
    assert told in text and bool(text) == bool(told)


def test_a_known_error_brings_the_fact_that_gives_its_cause(home, shop):
    cause = "LinkError on the undefined symbol zstd_compress_block in pack.o means that libzstd is too old."
    write_topic(failed_then(home), "old", {"Cause": [(cause, "")]}, "Build")
    assert cause in e.told(e.failure(ERROR))
