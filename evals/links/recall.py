"""A small, model-written recall set in which the answer is one link away from the question's words."""

from pathlib import Path

from evals.recall_sets import recall_figures
from indexer.db.catalog import Scope
from indexer.graph.neighbours import with_neighbours
from indexer.search.hits import found_pages
from indexer.search.pages import rank
from tests.kit.vaults import Vault

# A question, the page that has its words, the note that has its answer, and a question put to that note.
# A page's first line is its name. Notes are tied by a link either way, or only by a name in both.
CASES = (
    (
        "why does checkout time out under load",
        "Checkout incident\nCheckout would time out under load on sale days. Settled in [[Pool cap]].",
        "Pool cap\nThe database allows 100 connections and five workers share them, so each gets 20.",
        "how many connections does each worker get",
    ),
    (
        "customers were charged twice",
        "Double charges\nSome customers were charged twice after a retry. See [[Idempotency keys]].",
        "Idempotency keys\nEvery payment request carries the order number, and the gateway drops repeats.",
        "what does a payment request carry",
    ),
    (
        "why is the nightly export slow",
        "Export timings\nThe nightly export is slow: four hours. It led to [[Keyset paging]].",
        "Keyset paging\nOFFSET rereads every earlier row. Continue from the last id instead.",
        "why not use OFFSET",
    ),
    (
        "users get logged out at random",
        "Logout reports\nUsers get logged out at random, mostly after a deploy. Cause: [[Signing secret]].",
        "Signing secret\nEach container made its own cookie key on boot. It now comes from the vault.",
        "where does the cookie key come from",
    ),
    (
        "search results are stale after an edit",
        "Stale results\nSearch results stay stale for minutes after an edit. [Decision](Outbox.md).",
        "Outbox\nChanges are queued in the same transaction, and a relay feeds them to the engine.",
        "what does the relay feed",
    ),
    (
        "emails land in spam",
        "Spam complaints\nOur emails land in spam at two providers. Fixed by [[Sender records|this]].",
        "Sender records\nPublish SPF and DKIM for the mail subdomain, and keep marketing on another.",
        "which subdomain has DKIM",
    ),
    (
        "the mobile app crashes on start",
        "Start crash\nThe mobile app crashes on start for people who skipped a version.",
        "Stepwise migrations\nApply every schema step in order, never only the latest. From [[Start crash]].",
        "in what order are schema steps applied",
    ),
    (
        "invoice totals are off by a cent",
        "Invoice mismatch\nInvoice totals are off by a cent on long orders.",
        "Integer money\nAmounts are whole minor units, rounded once per line. After [[Invoice mismatch]].",
        "when are amounts rounded",
    ),
    (
        "the build is flaky on Mondays",
        "Flaky build\nThe build is flaky on Mondays, and green by noon.",
        "Pinned images\nBase images are named by digest, as weekend pushes move tags. See [[Flaky build]].",
        "why are base images named by digest",
    ),
    (
        "reports show the wrong day",
        "Report dates\nReports show the wrong day for customers in Auckland.",
        "Store UTC\nMoments are kept in UTC and converted only for display. Prompted by [[Report dates]].",
        "when are moments converted",
    ),
    (
        "uploads fail for large videos",
        "Upload failures\nUploads fail for large videos, somewhere in `media/ingest.py`.",
        "Streaming bodies\n`media/ingest.py` must never read a whole request into memory.",
        "may a whole request be read into memory",
    ),
    (
        "the worker hangs at shutdown",
        "Hanging worker\nThe worker hangs at shutdown, inside drain_queue.",
        "Poison pill\ndrain_queue returns only when it receives None, so send one per thread.",
        "what must be sent per thread",
    ),
    (
        "webhooks stop arriving overnight",
        "Missing webhooks\nWebhooks stop arriving overnight, and the log has ECONNRESET.",
        "Idle sockets\nThe balancer closes quiet sockets after a minute, hence ECONNRESET. Send keepalives.",
        "when does the balancer close sockets",
    ),
    (
        "thumbnails are rotated",
        "Rotated thumbnails\nThumbnails are rotated for phone photos. Tracked under [[Image pipeline]].",
        "Orientation flag\nApply EXIF before resizing. Part of the [[Image pipeline]].",
        "what comes before resizing",
    ),
)
# Pages that share words with the questions, and one that links to everything.
DISTRACTORS = (
    "Image pipeline\nDecode, resize, encode.",
    "Load test plan\nRun the load test before each sale, and time the home page.",
    "Checkout copy\nThe checkout button says Pay now. Customers liked it.",
    "Export formats\nThe export offers CSV and Parquet. Reports use the first.",
    "On-call\nThe nightly rota starts on Mondays. Users write in by email after a deploy.",
    "Mobile release\nThe mobile app ships every second week, from a tagged build.",
    "Search box\nSearch results show ten rows. An edit to the query starts over.",
    "Invoice layout\nThe invoice shows totals, the day of the order and the customers' address.",
    "Video limits\nLarge videos are allowed on paid plans. Uploads count against a quota, thumbnails do not.",
    "Worker sizes\nA worker has two cores. Webhooks and emails share one queue overnight.",
)


def measure_recall(folder: Path) -> dict[tuple[str, str], tuple[float, float, float]]:
    """hit@1, hit@5 and MRR by kind of question, without and with neighbours."""
    texts = [*(page for case in CASES for page in case[1:3]), *DISTRACTORS]
    pages = {f"{_name(text)}.md": f"# {text}\n" for text in texts}
    pages["Index.md"] = "".join(f"- [[{_name(text)}]]\n" for text in texts)
    index = Vault(folder, pages).index
    kinds = {
        "answer in a linked note": [(question, _name(note)) for question, _, note, _ in CASES],
        "answer on the matching page": [
            pair
            for first, page, note, second in CASES
            for pair in ((first, _name(page)), (second, _name(note)))
        ],
    }

    def place(question: str, answer: str, lifted: bool) -> int | None:
        ranking = rank(index, question)
        found = found_pages(index, with_neighbours(index, ranking, Scope()) if lifted else ranking, 5)
        return next((number for number, hit in enumerate(found, 1) if hit.entry.title == answer), None)

    return {
        (kind, way): recall_figures([place(*pair, way == "with neighbours") for pair in pairs])
        for kind, pairs in kinds.items()
        for way in ("words alone", "with neighbours")
    }


def _name(text: str) -> str:
    return text.partition("\n")[0]
