"""A session's title: where it comes from, and when a better one may take its place."""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from indexer.syntax.escaping import escape_prose
from indexer.syntax.header import read_header, text_of
from indexer.syntax.names import page_name
from indexer.syntax.outcome import made_in, standing
from indexer.syntax.page import FIRST_HEADING, Page
from indexer.syntax.ties import is_feature_branch
from indexer.syntax.turns import CLIENT, TOOL, Turn
from indexer.text.gist import names_a_subject, sentences_in
from indexer.text.phrasing import shortened
from indexer.text.words import words_in
from memkit.format.filenames import safe_name
from memkit.format.headers import set_fields

UNTITLED = "Untitled"
# The header key that names who made the title, with a checksum that shows a person's edit.
TITLED_BY = "titled-by"
MEMKIT, MODEL, PERSON = "memkit", "model", "person"
AUTHORS = (MEMKIT, CLIENT, MODEL, PERSON)  # the title of each takes the place of those before it

_PROMPTS_TRIED, _SENTENCES_TRIED = 4, 4
_MAX_CHARACTERS = 120
_COURTESY = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|hi|hey|hello|so|now|please|also|next)[,!]? )*"
    r"(?:(?:can|could|would|will) (?:you|we)(?: please| also)*|let['’]?s"
    r"|(?:i['’]d like|i would like|i want|i need|we need)(?: you| us)? to|please) (?=\w+ \S+ \S)"
)
_CLAUSE_END = re.compile(r"[,;.?!] | [-–—] |[，。；？]")
_ADDRESS = re.compile(r"https?://\S*/(pull|issue)s?/([\w-]+)\S*")
_SLASH_COMMAND = re.compile(r"\A/(?:[\w-]+:)?([\w-]+)(?: +|$)")
_HEADING = re.compile(r"^#{1,3} +(?:Plan: *)?(.+)", re.MULTILINE)
_LONG_PATH = re.compile(r"(?<![\w:/.@~-])@?/?(?:[\w.@~-]{1,60}/){3,20}([\w.-]+)")
_MARKUP = re.compile(r"[`*]+|\[\[|\]\]|^[#>\s-]+|!(?=\[)|</?[A-Za-z][^<>]{0,80}>")


def title_from(text: str) -> str:
    """Return the first line of `text`, or as many of its clauses as fit. Empty if it has no words."""
    lines = (" ".join(_MARKUP.sub("", raw[:400]).split()) for raw in text[:4000].split("\n"))
    title = _LONG_PATH.sub(r"\1", next(filter(None, lines), ""))
    if len(title) <= _MAX_CHARACTERS:
        return title.rstrip(".:")
    starts = (title[: end.start()] for end in _CLAUSE_END.finditer(title, 0, _MAX_CHARACTERS + 2))
    whole = [
        s for s in starts if s.count('"') % 2 == 0 and s.count("(") == s.count(")") and names_a_subject(s, 5)
    ]
    return whole[-1] if whole else shortened(title, _MAX_CHARACTERS)


def session_title(turns: Sequence[Turn], branch: str) -> str:
    """Return the title of its first pull request or commit; else the first request that names the work."""
    turns = standing(turns)
    made = [title_from(quote.text) for quote in made_in(turns)]
    said = [turn for turn in turns if turn.speaker != TOOL]
    # A session that was handed a plan or a brief opens with it.
    asked = [
        t for n, t in enumerate(said) if t.speaker == "user" or (not n and t.speaker in ("plan", "brief"))
    ]
    for titles in chain([iter(made)], (_titles_in(turn.text) for turn in asked[:_PROMPTS_TRIED])):
        if title := _most_telling(titles):
            break
    else:
        title = next(filter(None, (_request_title(turn.text) for turn in (*asked, *said))), UNTITLED)
    return title if names_a_subject(title, 3) or not is_feature_branch(branch) else f"{title} ({branch})"


def _most_telling(titles: Iterator[str]) -> str:
    """Return the first title that has four words of substance, else the first that has two."""
    weaker = []
    for title in titles:
        if names_a_subject(title, 4):
            return title
        weaker.append(title)
    return next(filter(names_a_subject, weaker), "")


def _titles_in(prompt: str) -> Iterator[str]:
    """Yield the title of a plan that the prompt hands over, else those of its first sentences."""
    first = prompt.lstrip().partition("\n")[0].rstrip()
    if first.endswith(":") and (heading := _HEADING.search(prompt, 0, len(first) + 300)):
        yield title_from(heading[1])
        return
    for sentence in islice(sentences_in(prompt), _SENTENCES_TRIED):
        lead, _, rest = sentence.partition(": ")  # as in "Take a look at this: …"
        is_led_in = " " in lead and names_a_subject(rest, 4) and not names_a_subject(lead, 4)
        yield _request_title(rest if is_led_in else sentence)


def _request_title(text: str) -> str:
    """Return a title without "can you please", and with a pull request's number in place of its address."""
    text = re.sub(r"\A\s*(?:#* *Plan: )?", "", text[:4000])
    text = _SLASH_COMMAND.sub(lambda found: f"{found[1].capitalize().replace('-', ' ')}: ", text)
    text = _ADDRESS.sub(lambda found: f"{found[1].replace('pull', 'pull request')} {found[2]}", text)
    courtesy = _COURTESY.match(text)
    title = title_from(text[courtesy.end() :] if courtesy else text)
    return title[:1].upper() + title[1:].removesuffix("?") if courtesy else title


def title_mark(author: str, title: str) -> str:
    """Return the value of `titled-by`."""
    return f"{author} {zlib.crc32(' '.join(title.split()).encode(errors='replace')) & 0xFFFF:04x}"


def title_author(page: Page) -> str:
    """Return who made the page's title. It is a person's once they have changed it or the heading."""
    mark, heading = text_of(page.fields, TITLED_BY), FIRST_HEADING.match(page.text, page.header.body)
    author = mark.partition(" ")[0] or MEMKIT
    if author not in AUTHORS or not heading or words_in(heading[1]) != words_in(page.title):
        return PERSON
    if " " in mark:
        return author if mark == title_mark(author, page.title) else PERSON
    # An earlier release wrote no checksum. Its title gave the file its name, and quoted the session.
    said = f"{' '.join(turn.text for turn in page.turns if turn.id)} {text_of(page.fields, 'branch')}"
    is_quoted = mark or set(words_in(page.title)) <= set(words_in(f"{said} pull request {UNTITLED}"))
    return author if is_quoted and has_name_of_title(page) else PERSON


def has_name_of_title(page: Page) -> bool:
    made = safe_name(f"{page.time[:10]} {page.title}")
    return page_name(page.path) in (made, f"{made} ({page.id[-4:]})")


def may_retitle(page: Page, author: str) -> bool:
    """Whether a title by `author` takes the place of the page's. A later part keeps its number."""
    is_fixed = page.header.problem or re.search(r" \(part \d+\)$", page.title)
    return not is_fixed and AUTHORS.index(author) >= AUTHORS.index(title_author(page))


def retitled(text: str, title: str, author: str) -> str:
    """Return a session page's text with this title in its header and its heading."""
    if heading := FIRST_HEADING.match(text, read_header(text).body):
        text = text[: heading.start(1)] + escape_prose(title) + text[heading.end(1) :]
    return set_fields(text, {"title": title, TITLED_BY: title_mark(author, title)})
