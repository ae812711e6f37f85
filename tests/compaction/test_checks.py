import pytest

from tests.compaction.shop import extracts
from tests.kit.support import configure

TALK = [
    "The nightly export is slow. Why?",
    "The export batches 500 rows and retries 3 times. We could stream the rows through a cursor.",
    "Leave that. What about the lock?",
    "The lock timeout is 30 seconds in export/job.py. The replica does not accept advisory locks.",
    "Make it longer.",
    "The lock timeout is 90 seconds in export/job.py.",
]


@pytest.mark.parametrize(
    ("fact", "fate", "reason"),
    [
        ('The export batches 500 rows. > "batches 500 rows" [t2]', "kept", ""),
        ('夜间导出每批处理 500 行。 > "The export batches 500 rows" [t2]', "kept", ""),
        ('Der Export wird in Stapeln von 500 Zeilen geschrieben. > "batches 500 rows" [t2]', "kept", ""),
        ('**proposed:** Stream the rows through a cursor. > "We could stream the rows" [t2]', "kept", ""),
        ('The export batches 500 rows. > "in batches of 500" [t2]', "dropped", "quotation is not in [t2]"),
        ('The export batches 700 rows. > "batches 500 rows" [t2]', "dropped", "`700` is nowhere"),
        ("The export batches 3 rows and retries 500 times. [t2]", "flagged", "other way round"),
        ("The replica accepts advisory locks. [t4]", "flagged", "affirms what its source denies"),
        ('The rows stream through a cursor. > "stream the rows" [t2]', "flagged", "only proposes"),
        ("The lock timeout is 30 seconds in export/job.py. [t4]", "flagged", "[t6] may change it"),
    ],
)
def test_code_drops_what_it_proves_wrong_and_flags_what_it_suspects(shop, server, fact, fate, reason):
    configure("[compact]\nverify = false")
    shop.add(export=TALK)
    server.answer = f"- {fact}"
    draft = shop.plan("export").verdicts[0].draft
    found = [("dropped", why) for _, why in draft.dropped] + [("flagged", why) for _, why in draft.flagged]
    ((got, why),) = found or [("kept", "")]
    assert got == fate
    assert reason in why


def test_the_verifier_sees_the_date_the_title_and_how_the_session_went_on(shop, server):
    shop.add(export=TALK)
    server.queue = [extracts, "1. Claim 1: Yes\n**2:** no, raised in t6"]
    draft = shop.plan("export").verdicts[0].draft
    for request in server.requests:
        assert "of 2020-03-04, titled: The nightly export" in request["messages"][-1]["content"]
    assert "[t5] User: Make it longer." in server.requests[1]["messages"][-1]["content"]
    assert [(line.labels, why) for line, why in draft.dropped] == [
        ((4,), "the verifier rejects it: raised in t6")
    ]
    assert [(line.labels, why.split(":")[0]) for line, why in draft.flagged] == [((6,), "unverified")]
