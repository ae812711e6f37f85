"""Cuts a page into passages, and makes of them the text that the full-text table holds."""

import re
from collections.abc import Sequence

from indexer.syntax.compacted import COMPACTED, Part, parts_of
from indexer.syntax.derived import SUMMARY_LINE
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import SECTIONS, TOPIC, FactLine
from indexer.syntax.names import WIKILINK_PATTERN, parse_wikilink
from indexer.syntax.outcome import COMMIT, FAILING
from indexer.syntax.page import Page
from indexer.syntax.passages import Passage, packable
from indexer.syntax.turns import CLIENT, PAGE, RECAP, REWOUND, TOOL, Turn, split_damaged_calls
from indexer.text.analysis import PASSAGE_END, searchable, split_passages
from indexer.text.languages import language_word, languages_of, marked_stems
from indexer.text.words import words_in

_BLOCK_END = re.compile(r" \^([\w-]{1,64})[ \t]*$", re.MULTILINE)
_SPACE_AND_LINK = re.compile(f"( ?)({WIKILINK_PATTERN.pattern})")
_SECTION_HEADING = re.compile(rf"(?m)^## (?:{'|'.join(SECTIONS)})$")
_SAMPLED_PASSAGES = 6
_SAMPLED_CHARACTERS = 200


def passages_of(page: Page, facts: Sequence[FactLine] = ()) -> list[Passage]:
    """Return the page's text in passages, less the lines of `facts`, which are indexed by themselves."""
    passages = []
    for turn in page.turns:
        for block, speaker, text in _blocks(_without_facts(turn, page, facts) if facts else turn, page):
            pieces = split_passages(packable(text))
            passages += [Passage(block, speaker, turn.time, piece) for piece in pieces]
    return passages


def _without_facts(turn: Turn, page: Page, facts: Sequence[FactLine]) -> Turn:
    inside = [fact for fact in facts if turn.start <= fact.start < turn.end]
    starts, ends = [turn.start, *(fact.end for fact in inside)], [*(fact.start for fact in inside), turn.end]
    text = "".join(page.text[start:end] for start, end in zip(starts, ends, strict=True))
    text = _SECTION_HEADING.sub("", text) if page.type == TOPIC else text
    return turn._replace(text=text.strip("\n")) if inside else turn


def _blocks(turn: Turn, page: Page) -> list[tuple[str, str, str]]:
    """Return a turn as rows of id, speaker and text. What came from a tool stays a tool's in any shape."""
    if turn.speaker == TOOL:
        return [(turn.id, TOOL, f"{turn.tool}{' failed' if turn.failed else ''}: {turn.text}")]
    if turn.speaker in (RECAP, CLIENT):  # nobody said it, and a recap would take hits from what it retells
        return []
    text, calls = split_damaged_calls(turn.text)
    if turn.speaker != PAGE:
        blocks = [(turn.id, turn.speaker, f"({REWOUND}) {text}" if turn.mark == REWOUND else text)]
    else:
        text, quoted_calls = _without_summary_lines(text, page)
        calls += quoted_calls
        parts = parts_of(text) if COMPACTED in page.fields else [Part(text)]
        blocks = [block for part in parts for block in _unmarked_blocks(part, page)]
    return blocks + [(turn.id, TOOL, call) for call in calls]


def _without_summary_lines(text: str, page: Page) -> tuple[str, list[str]]:
    """Return what is a person's in a summary that was edited, and its lines that quote a tool call.

    A line that only repeats its turn is neither: else it would outlive that turn's retraction.
    """
    calls: list[str] = []

    def own_part(line: re.Match[str]) -> str:
        cited = next((turn for turn in page.turns if turn.id == line["turn"]), None)
        if cited and set(words_in(unescape_prose(line["words"]))) <= set(words_in(cited.text)):
            return ""
        if (cited and cited.speaker == TOOL) or line["label"].lower() in (COMMIT, FAILING):
            calls.append(line["words"].strip())
            return ""
        return line[0]

    return (SUMMARY_LINE.sub(own_part, text) if page.type == "session" and "](#" in text else text), calls


def _unmarked_blocks(part: Part, page: Page) -> list[tuple[str, str, str]]:
    """Cut unmarked text at its block ids, so that a hit can name one fact."""
    text = unescape_prose(_SPACE_AND_LINK.sub(_unless_wordless, part.text))
    if part.section:
        return [(part.id, TOOL if part.from_tool else PAGE, text)]
    first_line, _, rest = text.partition("\n")
    if first_line.split() == ["#", *page.title.split()]:
        text = rest  # the title is indexed as a label
    blocks, done = [], 0
    for end in _BLOCK_END.finditer(text):
        start = max(done, text.rfind("\n", done, end.start()))
        blocks += [("", PAGE, text[done:start]), (end[1], PAGE, text[start : end.start()])]
        done = end.end()
    return [*blocks, ("", PAGE, text[done:])]


def _unless_wordless(found: re.Match[str]) -> str:
    """Drop a citation of a turn, or a view that Obsidian draws: neither is part of what a page says."""
    link = parse_wikilink(found[2])
    return found[1] if link.target.endswith(".base") else "" if link.anchor.startswith("^") else found[0]


def body_text(passages: list[Passage]) -> str:
    """Return the text to index. Deleting a row needs exactly this again, so it rests on `passages` alone."""
    # A person often writes in one language while the agent answers in another.
    languages = _languages(passages, ("user", "page")) or _languages(passages, ("agent",))
    if languages:
        texts = (_with_stems(passage, languages) for passage in passages)
        return "".join([*texts, " ".join(map(language_word, languages))])
    text = searchable("".join([f"{passage.text} \x1e " for passage in passages]))
    return text.replace("\x1e", PASSAGE_END)


def _languages(passages: list[Passage], speakers: tuple[str, ...]) -> list[str]:
    said = [passage.text for passage in passages if passage.speaker in speakers]
    sample = [text[:_SAMPLED_CHARACTERS] for text in said[:: len(said) // _SAMPLED_PASSAGES + 1]]
    return languages_of(" ".join(sample).lower().split())


def _with_stems(passage: Passage, languages: list[str]) -> str:
    """Put the stems after the passage's own words, where they part no phrase."""
    words = [] if passage.speaker == TOOL else words_in(passage.text)
    stems = " ".join(stem for language in languages for stem in marked_stems(words, language))
    return f"{searchable(passage.text)} {stems} {PASSAGE_END} "
