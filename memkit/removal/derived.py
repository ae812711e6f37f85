"""The one account of what is derived from a page or a turn, and what becomes of it when its source goes.

Copies of a turn (forks, originals, backups) share its id, and go by it.
A line that cites a turn (a quotation in a handoff or a proposal) goes with the turn. `facts` handles facts.
A client's recap goes with any turn before it, which it may retell.
A summary or an overview that draws on what goes is emptied, to be made again from what is left.
A proposed rule goes with the words that it was made of.
A title is made again, by `titles`. `cleaning` follows it into file names, links and commit messages.
Local files, such as the index, are erased by `traces`.

New derived text joins by citing its turn with a `↗` link, or by standing in a marked block.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from indexer.syntax.compacted import COMPACTED, OUTCOME, without_successors
from indexer.syntax.derived import OVERVIEW, SHORT, SUMMARY, SUMMARY_LINE, derived_in, with_derived
from indexer.syntax.header import list_of, read_header
from indexer.syntax.names import WIKILINK_PATTERN, Wikilink, is_archived, parse_wikilink, split_ref
from indexer.syntax.outcome import BY_MODEL
from indexer.syntax.page import Page
from indexer.syntax.turns import RECAP, parse_turns
from indexer.text.words import content_words, words_in
from memkit.store.page_text import FORGOTTEN_MARK, said_in, squeezed, without_turns

# Each with the lines that an editor may have wrapped off it.
_ITEM = re.compile(r"(?m)^[-*+] .*(?:\n(?![-*+] |#+ |<!--)[ \t]*\S.*)*\n?")
_NESTED_ITEM = re.compile(r"^[-*+] .*\n(?:[ \t]+\S.*\n)*", re.MULTILINE)
_BLOCK_IDS = re.compile(r"(?:\^|%5E)(\w+)")
_QUOTATION = re.compile(rf"(?m)^[^>\n]*:\s{WIKILINK_PATTERN.pattern}\r?\n\r?\n>.*(?:\n.*\S.*)*\n?")
_FACT_ID = re.compile(r"\s\^(\w+)\s*\Z")
_NAMES = re.compile(r"`[^`]+`(?:, `[^`]+`)*")
_TURN_ANCHOR = re.compile(r"#(?:\^|%5E)(\w+)")
_BLOCK_PART = re.compile(r"(?m)^(?=[-*+#<]|\r?$)")
_RULE_LETTERS = 40


class Gone(NamedTuple):
    """Tells what is being removed."""

    turns: set[str]  # ids
    page: Callable[[str], bool]  # by its id, or by a link's target
    text: Callable[[str], bool] = lambda _: False  # that only this page's removed turns said

    def is_cited_by(self, link: Wikilink) -> bool:
        return link.anchor.startswith("^") and (link.anchor[1:] in self.turns or self.page(link.target))


def without_derived(page: Page, text: str, gone: Gone) -> str:
    """Return a page's text without the turns that go, and without what was derived from them."""
    turns = parse_turns(text, read_header(text).body)
    going: set[str] = set()
    for turn in turns:
        if turn.id in gone.turns or (going and turn.id and turn.speaker == RECAP):
            going.add(turn.id)
    for turn in reversed(turns):
        if not turn.id:
            kept = _without_citing_lines(page, text[turn.start : turn.end], gone)
            text = text[: turn.start] + kept + text[turn.end :]
    return without_turns(text, going.__contains__) if going else text


def is_drafted(page: Page) -> bool:
    return page.type == "handoff" and "from" in page.fields


def _without_citing_lines(page: Page, text: str, gone: Gone) -> str:
    is_compacted = COMPACTED in page.fields
    text = without_successors(text, gone.is_cited_by) if is_compacted else text
    if page.type == "session" and not page.derived:  # a summary that has lost its marks
        text = SUMMARY_LINE.sub(lambda line: "" if line["turn"] in gone.turns else line[0], text)

    def rewrite(found: re.Match[str]) -> str:
        item, ending = found[0].rstrip("\r\n"), found[0][len(found[0].rstrip("\r\n")) :]
        links = list(map(parse_wikilink, WIKILINK_PATTERN.findall(item)))
        # A person's own line may link to a turn too. It keeps its words.
        citations = [link for link in links if link.label == "↗" or is_compacted or is_drafted(page)]
        if any(map(gone.is_cited_by, citations)):
            return FORGOTTEN_MARK + ending if is_drafted(page) else ""
        if not is_compacted or (fact := _FACT_ID.search(item)) or links:
            return "" if is_compacted and fact and fact[1] in gone.turns else found[0]
        words = " ".join(item[2:].split())
        names = words.split(", ") if _NAMES.fullmatch(words) else [words]
        staying = [name for name in names if not gone.text(name)]
        return found[0] if staying == names else f"- {', '.join(staying)}{ending}" if staying else ""

    return _ITEM.sub(rewrite, _QUOTATION.sub(rewrite, text) if is_drafted(page) else text)


def lost_words(before: str, after: str) -> set[str]:
    """Return the words that a page says `before` a removal and not `after`."""
    said, left = ("\n".join(said_in(text)) for text in (before, after))
    return set(content_words(said)) - set(words_in(left))


def without_stale_block(page: Page, text: str, gone: Gone, lost: Callable[[str], set[str]]) -> str:
    """Empty a summary or an overview that draws on what goes. An edited summary loses only those lines.

    `lost` gives the words that a page loses, by its path.
    """
    block = derived_in(text, read_header(text).body) if page.derived else None
    if block is None:
        return text

    def cites_gone(part: str) -> bool:
        targets = (target for target, _, _ in block._replace(text=part).links)
        return not gone.turns.isdisjoint(_TURN_ANCHOR.findall(part)) or any(map(gone.page, targets))

    if block.kind == SHORT:
        words = set().union(*map(lost, {page.path, *(to for to, _, _ in block.links if is_archived(to))}))
        kept = _without_short_items(text[block.start : block.end], gone, words)
        return text[: block.start] + kept + text[block.end :]
    # A model's outcome rests on every turn, whichever it cites.
    is_retold = any(turn.id in gone.turns for turn in page.turns)
    if block.edited and block.kind == SUMMARY:
        parts = _BLOCK_PART.split(text[block.start : block.end])
        kept = "".join(p for p in parts if not cites_gone(p) and not (is_retold and f"({BY_MODEL}):" in p))
        return text[: block.start] + kept + text[block.end :]
    words = set().union(*map(lost, {page.path, *(target for target, _, _ in block.links)}))
    is_stale = block.kind == OVERVIEW or is_retold or not words.isdisjoint(words_in(block.text))
    return with_derived(text, block, "") if is_stale or cites_gone(block.text) else text


def _without_short_items(block: str, gone: Gone, lost: set[str]) -> str:
    """Return a short page's lists without the items that draw on what goes. Its outcome draws on all."""

    def goes(item: str) -> bool:
        words = words_in(item.split("](<")[0])
        return bool(gone.turns.intersection(_BLOCK_IDS.findall(item)) or lost.intersection(words))

    kept = _NESTED_ITEM.sub(lambda item: "" if goes(item[0]) else item[0], block)
    outcome = rf"(?m)^## {OUTCOME}\s+(?:{_NESTED_ITEM.pattern})?\s*"
    return re.sub(outcome, "", kept) if lost or kept != block else block


def with_block_unedited(page: Page, cleaned: str) -> str:
    """Keep a block that only the cleaning changed from counting as a person's."""
    was = page.derived
    block = derived_in(cleaned, read_header(cleaned).body) if was and not was.edited else None
    return with_derived(cleaned, block, block.text) if block and block.edited else cleaned


def is_left_without_source(page: Page, gone: Gone) -> bool:
    """Tell whether this is a proposed rule whose every quotation goes, or the one that gave it its words."""
    cites = list(map(split_ref, list_of(page.fields, "cites"))) if page.type == "proposed-rule" else []
    going = {turn for source, turn in cites if gone.page(source) or turn in gone.turns}
    if not going:
        return False
    quotes = [(item, any(f"#^{turn}" in item for turn in going)) for item in _ITEM.findall(page.body)]
    rule = squeezed(page.title)[:_RULE_LETTERS]
    worded_by = [goes for item, goes in quotes if rule in squeezed(item)]
    return all(turn in going for _, turn in cites) or (bool(worded_by) and all(worded_by))
