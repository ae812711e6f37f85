import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.changes import changes
from indexer.text.sentences import sentences


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("The pool is capped at 20 in db/pool.py.", "Done. I raised the pool cap to 50."),
        ("Releases are tagged every Tuesday morning.", "Releases are tagged every Friday evening."),
        ("The timeout is 30s.", "The timeout is 90s."),
        ("Never push to main.", "Push to main directly."),
        ("Always squash commits before merging.", "Don't squash commits before merging."),
        ("Tracing is enabled by default.", "Tracing is now disabled by default."),
        ("Use yarn for installs.", "Use pnpm for installs."),
        ("Dashboards are in Grafana.", "Dashboards are in Datadog."),
        ("I added a retry loop to the uploader.", "Removed the retry loop, as it hid real faults."),
        ("The export command is hidden.", "The export command has been completely removed."),
        ("Sessions are stored in Redis.", "Sessions now go to Postgres instead of Redis."),
        ("The importer reads the lock file.", "The importer no longer reads the lock file."),
        ("The job timeout is 20m.", "Increased the job timeout from 20m to 45m."),
        ("Use tabs instead of spaces.", "Use spaces instead of tabs."),
        ("Run the linter before the tests.", "Run the linter after the tests."),
        ("Pass the `--no-color` flag.", "Renamed flag `--no-color` (default: off) → `--color`."),
        ("Wir mocken die Datenbank.", "Wir mocken die Datenbank nicht."),
        ("提交之前运行测试", "提交之前不要运行测试"),
    ],
)
def test_a_change_is_seen(earlier, later):
    assert changes(earlier, later)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("The pool is capped at 20.", "The pool is capped at 20, as the proxy allows 25 clients."),
        ("The pool is capped at 20 for staging.", "The pool is capped at 50 for production."),
        ("The api service listens at port 80.", "The mail service listens at port 25."),
        ("The pool is capped at 20.", "Should the pool be capped at 50?"),
        ("The pool is capped at 20.", "We could cap the pool at 50."),
        ("Never mock the database.", "Never mock the clock."),
        ("Never mock the database.", "Do not mock the database."),
        ("Use pnpm, not npm.", "Use pnpm."),
        ("Use pytest.", "Use ruff."),
        ("Never commit without tests.", "Always commit with tests."),
        ("Let's remove the retry loop.", "Removed the retry loop."),
        ("The uploader has a retry loop.", "Do not remove the retry loop."),
        ("The check is in pool.py:20.", "The check is in pool.py:31."),
        ("The plan is posted on OPS-53.", "The plan is posted on OPS-53 and OPS-109."),
        ("PR #68 fixes this issue.", "PR #90 has the fix for the upload issue."),
        ("Build it with `--no-cache`.", "Build it with `--no-cache` and `--pull`."),
        ("The list lacks the `replace` tool.", "The `replace` tool edits files."),
        ("The uploader calls `retryLoop`.", "Removed the unused wrapper around `retryLoop`."),
        ("Sessions moved from Redis to Postgres.", "Sessions are in Postgres instead of Redis."),
        ("", "Removed it."),
    ],
)
def test_agreement_and_other_subjects_are_no_change(earlier, later):
    assert not changes(earlier, later)


def test_sentences_are_whole():
    text = "## Fix\n1. Use v1.2, e.g. Here. Then stop!\n\n```sh\nmake\nmake test\n```\n|---|\n好。行"
    expected = ["## Fix", "1. Use v1.2, e.g. Here.", "Then stop!", "```sh make make test ```", "好。", "行"]
    assert sentences(text) == expected


_PIECES = ["not ", "removed ", "pool ", "is ", "20", "50", ". ", ", ", "\n", "```", "不", "Cap "]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=4)).map("".join))
def test_no_word_is_lost_and_nothing_changes_itself(text):
    assert list(filter(str.isalnum, "".join(sentences(text)))) == list(filter(str.isalnum, text))
    assert not changes(text, text)
