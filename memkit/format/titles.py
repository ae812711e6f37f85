"""A title from the first thing that was said."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from indexer.syntax.header import text_of
from indexer.syntax.outcome import standing
from indexer.syntax.page import Page
from indexer.syntax.ties import is_feature_branch
from indexer.syntax.turns import CLIENT, TOOL, Turn
from indexer.text.gist import names_a_subject, sentences_in

UNTITLED = "Untitled"
TITLED_BY = "titled-by"  # the header key that marks a title as the client's

_PROMPTS_TRIED, _SENTENCES_TRIED = 4, 4
_COURTESY = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|hi|hey|hello|so|now|please|also|next)[,!]? )*"
    r"(?:(?:can|could|would|will) (?:you|we)(?: please| also)*|let['’]?s"
    r"|(?:i['’]d like|i would like|i want|i need|we need)(?: you| us)? to|please) (?=\w+ \S+ \S)"
)
_CLAUSE_END = re.compile(r"(?<=[:?]) ")
_ADDRESS = re.compile(r"https?://\S*/(pull|issue)s?/([\w-]+)\S*")
_SLASH_COMMAND = re.compile(r"\A/(?:[\w-]+:)?([\w-]+) +(?=\S)")
_MAX_CHARACTERS = 80
_HEADING = re.compile(r"^#{1,3} +(?:Plan: *)?(.+)", re.MULTILINE)
_LONG_PATH = re.compile(r"(?<![\w:/.@~-])@?/?(?:[\w.@~-]{1,60}/){3,20}([\w.-]+)")
_MARKUP = re.compile(r"[`*]+|\[\[|\]\]|^[#>\s-]+|!(?=\[)|</?[A-Za-z][^<>]{0,80}>")


def title_from(text: str) -> str:
    """Empty if `text` has nothing to make one of."""
    plain = (" ".join(_MARKUP.sub("", raw[:400]).split()) for raw in text[:4000].split("\n"))
    lines = list(islice(filter(None, plain), 2))
    if not lines or re.fullmatch(r"/[\w:-]+", text.strip()):  # a command's name says nothing
        return ""
    # "Implement this plan:" says less than the heading of the plan that follows it.
    if lines[0].endswith(":") and (heading := _HEADING.search(text, 0, len(lines[0]) + 300)):
        lines = [_MARKUP.sub("", heading[1]).strip()]
    runs_on = len(lines[0]) <= 20 or lines[0].endswith(":")
    title = _LONG_PATH.sub(r"\1", " ".join(lines[:2]) if runs_on else lines[0])
    if len(title) <= _MAX_CHARACTERS:
        return title.rstrip(".:")
    if sentence := re.match(rf"(.{{25,{_MAX_CHARACTERS}}}?)[.!?。](?:\s|$)", title):
        return sentence[0].rstrip(". ")
    start = title[:_MAX_CHARACTERS]
    return (start.rpartition(" ")[0] if " " in start[40:] else start).rstrip(",;: ") + "…"


def session_title(turns: Sequence[Turn], branch: str) -> str:
    """Return the first sentence that says what the work is. Later turns change it only if there was none."""
    said = [turn for turn in standing(turns) if turn.speaker != TOOL]
    # A session that was handed a plan or a brief opens with it.
    asked = [
        t for n, t in enumerate(said) if t.speaker == "user" or (not n and t.speaker in ("plan", "brief"))
    ]
    for turn in asked[:_PROMPTS_TRIED]:
        if title := next(filter(names_a_subject, _titles_in(turn.text)), ""):
            return title
        # "Review the changes in this branch" says what the work is, once the branch is named.
        if is_feature_branch(branch) and len((title := _request_title(turn.text)).split()) > 3:
            return f"{title} ({branch})"
    return next(filter(None, (title_from(turn.text) for turn in (*asked, *said))), UNTITLED)


def better_title(page: Page, later: Sequence[Turn] = (), clients: str = "") -> str:
    """Return a new title for a page that gains the `later` turns; empty if its title is to stay.

    Only one that memkit made gives way: to the client's, or to one that says more.
    """
    branch = text_of(page.fields, "branch")
    title = clients or session_title([*page.turns, *later], branch)
    if title == page.title or TITLED_BY in page.fields:
        return ""
    said = [turn for turn in page.turns if turn.id and turn.speaker != TOOL]
    opening = [*said[:1], *[turn for turn in said if turn.speaker in ("user", CLIENT)][:_PROMPTS_TRIED]]
    # An earlier release took the first prompt as it was.
    made = {UNTITLED, session_title(page.turns, branch), *(title_from(turn.text) for turn in opening)}
    return title if page.title in made else ""


def _titles_in(prompt: str) -> Iterator[str]:
    """Yield the whole prompt's title, unless it opens like "Take a look at this:"; then each clause's."""
    clauses = (clause for sentence in sentences_in(prompt) for clause in _CLAUSE_END.split(sentence))
    first = next(clauses, "")
    if len(first.split()) < 4 or names_a_subject(first) or _HEADING.search(prompt, 0, len(first) + 300):
        yield _request_title(prompt)
    yield from map(_request_title, islice(clauses, _SENTENCES_TRIED))


def _request_title(text: str) -> str:
    """Return a title without "can you please", and with a pull request's number in place of its address."""
    text = re.sub(r"\A\s*(?:• |#+ Plan: )?", "", text[:4000])
    text = _SLASH_COMMAND.sub(lambda found: f"{found[1].capitalize()}: ", text)
    text = _ADDRESS.sub(lambda found: f"{found[1].replace('pull', 'pull request')} {found[2]}", text)
    courtesy = _COURTESY.match(text)
    title = title_from(text[courtesy.end() :] if courtesy else text)
    return title[:1].upper() + title[1:].removesuffix("?") if courtesy else title
