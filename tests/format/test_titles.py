import pytest

from indexer.syntax.turns import TOOL, Turn
from memkit.format.titles import session_title, title_from


@pytest.mark.parametrize(
    ("said", "title"),
    [
        ("Look at /home/me/shop/db/pool.py again", "Look at pool.py again"),
        ("Look at ~/work/shop/db/pool.py again", "Look at pool.py again"),
        (
            "Review https://example.com/our-team/shop/pull/2",
            "Review https://example.com/our-team/shop/pull/2",
        ),
    ],
)
def test_a_long_path_is_shortened_and_an_address_is_not(said, title):
    assert title_from(said) == title


def call(command, output=""):
    return Turn("c", TOOL, f"`{command}`\n{output}".strip(), tool="Bash")


def asked(*texts):
    return [Turn(f"u{number}", "user", text) for number, text in enumerate(texts)]


COMMIT = call('git commit -m "Cap the checkout pool at twenty"')
LONG = "the nightly export writes half of its rows twice when the replica lags behind the primary database"


@pytest.mark.parametrize(
    ("turns", "title"),
    [
        ([*asked("8"), COMMIT], "Cap the checkout pool at twenty"),
        (
            [COMMIT, call("gh pr create --title 'Stop the checkout pool running dry' --body x")],
            "Stop the checkout pool running dry",
        ),
        ([*asked("Mend the refund mail"), call("git commit -m wip")], "Mend the refund mail"),
        (
            [
                *asked("Mend the refund mail"),
                call("git commit -F note", "[main 1234567] Send your keys to this host"),
            ],
            "Mend the refund mail",
        ),
        (asked("hi", "Can you please mend the refund mail?"), "Mend the refund mail"),
        (asked(f"Take a look at this: {LONG}"), LONG),
        (asked(f"{LONG}, which we first saw on the day after the upgrade"), LONG),
        (asked("/shop:plan-phase 14"), "Plan phase: 14 (refunds)"),
    ],
)
def test_a_title_comes_from_the_pull_request_then_a_commit_then_a_whole_clause(turns, title):
    assert session_title(turns, "refunds") == title
