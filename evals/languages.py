"""How well search finds the forms of a word in other languages, judged by translated messages.

Give folders with gettext catalogues (LANGUAGE/LC_MESSAGES/*.mo), such as those of Django and Sphinx. Each
translated sentence is a page, and each message of one English word gives a query: its translation. A page
is right if its English original has that word. Translators also reword, so no search can reach 100%.
"""

import gettext
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from evals.harness import print_table, run, scratch_home
from indexer.search.pages import rank
from indexer.text.stemming import stem
from memkit.workspace.workspace import Workspace

_LANGUAGES = "ru,uk,el,ar,hi,de,fr,es,pt,it,nl,sv,pl,cs,fi,tr"
_FIELD = re.compile(r"%(?:\(\w+\))?\w|\{\w*\}|<[^>]*>")
_SENTENCE_WORDS = 4


def _messages(folders: list[Path], language: str) -> dict[str, str]:
    messages = {}
    for file in sorted(file for top in folders for file in top.rglob(f"{language}/LC_MESSAGES/*.mo")):
        with file.open("rb") as catalogue:
            messages |= gettext.GNUTranslations(catalogue)._catalog
    pairs = ((english, said) for english, said in messages.items() if isinstance(english, str) and english)
    return {_FIELD.sub("", english): _FIELD.sub("", said) for english, said in pairs if said != english}


def _figures(wiki: Path, messages: dict[str, str]) -> list[str]:
    wiki.mkdir()
    right: dict[str, set[str]] = defaultdict(set)
    for number, (english, said) in enumerate(messages.items()):
        if len(words := re.findall("[a-z]+", english.lower())) >= _SENTENCE_WORDS:
            (wiki / f"{number}.md").write_text(said, encoding="utf-8")
            for word in words:
                right[stem(word)].add(f"{number}.md")
    index = Workspace(wiki).refresh()
    queries = {said.lower(): right[stem(english)] for english, said in messages.items() if english.isalpha()}
    queries = {said: pages for said, pages in queries.items() if pages and len(said.split()) == 1}
    found = {said: {match.entry.path for match in rank(index, said, wanted=500).matches} for said in queries}
    both = sum(len(found[said] & pages) for said, pages in queries.items())
    shares = (both / max(1, sum(map(len, whole.values()))) for whole in (queries, found))
    return [str(len(queries)), *(f"{share:.0%}" for share in shares)]


def main(
    folders: Annotated[list[Path], typer.Argument(help="Folders to look for catalogues in.")],
    languages: Annotated[str, typer.Option(help="Their codes, with commas between.")] = _LANGUAGES,
) -> None:
    with scratch_home() as home:
        rows = [[code, *_figures(home / code, _messages(folders, code))] for code in languages.split(",")]
    print_table(["Language", "queries", "right pages found", "found pages right"], rows)


if __name__ == "__main__":
    run(main)
