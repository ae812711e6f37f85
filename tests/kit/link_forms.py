"""A vault with every form of link in every kind of place, and what each should lead to."""

from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from indexer.db.catalog import resolve
from indexer.graph.links import links_of
from tests.kit.vaults import Vault

# The target is `topics/deep/{name}.md`, and the page that links to it is in `notes/`.
WIKILINKS = (
    "[[{name}]]",
    "[[{lower}]]",
    "[[ {name} ]]",
    "[[{name}.md]]",
    "[[{name}|other words]]",
    "[[{name}\\|other words]]",
    "[[{name}#Heading]]",
    "[[{name}#Heading#Below|words]]",
    "[[{name}#^block]]",
    "![[{name}]]",
    "![[{name}#Heading]]",
    "[[deep/{name}]]",
    "[[topics/deep/{name}.md]]",
    "[[../topics/deep/{name}]]",
    "[[/topics/deep/{name}]]",
)
MARKDOWN_LINKS = (
    "[words]({quoted}.md)",
    "[words]({quoted})",
    "[words](<{name}.md>)",
    '[words]({quoted}.md "a title")',
    "[words]({quoted}.md#Heading)",
    "[words](../topics/deep/{quoted}.md)",
    "[words](topics/deep/{quoted}.md)",
    "![]({quoted}.md)",
)
PLACES = (
    "See {}.",
    "A line\nand {} on the next.",
    "# About {}",
    "- one\n\t- two\n\t\t- {}",
    "".join(f"{'  ' * depth}- level\n" for depth in range(12)) + "  " * 12 + "- {}",
    "1. {}",
    "- [ ] {}",
    "> {}",
    "> [!note] A callout\n> {}",
    "| a | b |\n| - | - |\n| x | {} |",
    "**{}** and _more_",
    "=={}==",
    "Text[^1]\n\n[^1]: {}",
    "`code` {} `code`",
    "%% one %% {} %% two %%",
    "`%%` {} `%%`",
    "```\ncode\n```\n{}",
    "It costs $5, {} and $6.",
    "A line\r\n\r\n{}\r\n",
    "\ufeff{}",
    "---\ntitle: [broken\n---\n{}",
)
PROPERTIES = (
    "---\nup: '{}'\n---\n",
    "---\nsee:\n  - plain\n  - '{}'\n---\n",
    "---\nsee: ['{}', b]\n---\n",
    "---\nnested:\n  key: '{}'\n---\n",
)
HIDING_PLACES = (
    "`{}`",
    "``a ` {}``",
    "A `span that\nwraps {}` here",
    "```\n{}\n```",
    "~~~md\n{}\n~~~",
    "````\n```\n{}\n```\n````",
    "```\n{}",
    "- item\n\n  ```\n  {}\n  ```",
    "> ```\n> {}\n> ```",
    "Text\n\n    {}",
    "%% {} %%",
    "Text %%{}%% text",
    "%%\nOne\n\n- {}\n\n%%",
    "%%\nNever closed\n\n{}",
    "<!-- {} -->",
    "Text <!-- {} --> text",
    "<!--\n\n{}\n\n-->",
    "$$\n{}\n$$",
    "---\ntitle: x\n# {}\n---\n",
)


class Tally(NamedTuple):
    links: int
    decoys: int
    missed: list[str]
    invented: list[str]


def check_forms(folder: Path) -> Tally:
    forms = (*WIKILINKS, *MARKDOWN_LINKS)
    real = [*product(PLACES, forms), *product(PROPERTIES, (*WIKILINKS, *MARKDOWN_LINKS[:3]))]
    real += [("---\nup: {}\n---\n", "[[{name}]]"), ("[words][label]\n\n[label]: {}", "{quoted}.md")]
    decoys = [
        *product(HIDING_PLACES, forms),
        ("{}", "\\[[{name}]]"),
        ("{}", "[a](https://example.com/{quoted}.md)"),
    ]
    pages = {}
    for number, (place, form) in enumerate([*real, *decoys]):
        name = f"Café page {number}"
        pages[f"topics/deep/{name}.md"] = "# Heading\n\nText ^block\n"
        pages[f"notes/{number}.md"] = place.format(
            form.format(name=name, lower=name.lower(), quoted=quote(name))
        )
    index = Vault(folder, pages).index
    tally = Tally(len(real), len(decoys), [], [])
    for number in range(len(real) + len(decoys)):
        source, target = f"notes/{number}.md", f"topics/deep/Café page {number}.md"
        out, back = (links_of(index, resolve(index, path)[0]) for path in (source, target))
        found = [page.path for page in (*out.outgoing, *back.incoming)] + out.unresolved
        if found != ([target, source] if number < len(real) else []):
            (tally.missed if number < len(real) else tally.invented).append(pages[source])
    return tally
