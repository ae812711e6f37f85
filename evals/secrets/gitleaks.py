"""How many secrets memkit replaces of those that gitleaks' rules describe.

Makes up values from each rule's pattern, and keeps those that the rule itself finds: alone in a sentence
or, where it needs a name beside the value, after the names that the rule's id suggests.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from math import log2
from pathlib import Path
from random import Random
from typing import Annotated, Any

import re2
import typer
from rstr.xeger import Xeger

from evals.harness import Seed, print_table, run
from memkit.redaction import Redactor

# Sent to every browser, and no use without the secret that goes with them.
_PUBLIC = re.compile(r"-(?:client|access|api)-id$|-pub(?:lic)?-|browser|^mapbox")
_SENTENCE = "I tried {} and it worked."


def _entropy(text: str) -> float:
    return -sum(count / len(text) * log2(count / len(text)) for count in Counter(text).values())


def _secret_in(rule: dict[str, Any], text: str) -> str:
    """Return what gitleaks would report, its allowlists aside."""
    found = re2.search(rule["regex"], text)
    if not found or not any(word in text.lower() for word in rule.get("keywords", [""])):
        return ""
    groups = [found[rule["secretGroup"]]] if "secretGroup" in rule else found.groups()
    secret = next(filter(None, groups), found[0])
    return secret if _entropy(secret) > rule.get("entropy", 0) else ""


def _settings(rule_id: str, secret: str) -> list[str]:
    words = rule_id.split("-")
    camel = words[0] + "".join(map(str.title, words[1:]))
    return [
        f"export {'_'.join(words).upper()}={secret}",
        f"{'_'.join(words)}: {secret}",
        f'const {camel} = "{secret}";',
        f"{words[0]}_key = '{secret}'",
    ]


def _cases(rule: dict[str, Any], random: Random) -> Iterator[tuple[str, str, str]]:
    """Yield how the secret stands, its text and the secret, for one made-up value."""
    in_python = rule["regex"].replace("(?i)", "").replace("[[:alnum:]]", "[a-zA-Z0-9]").replace(r"\z", "$")
    # rstr repeats at most a hundred times.
    in_python = re.sub(r"(\[[^]]+\])\{(\d{3,})(?:,\d*)?\}", lambda run: run[1] * int(run[2]), in_python)
    made = Xeger(random).xeger(in_python)
    secret = _secret_in(rule, made)
    if not secret:
        return
    if "(?i" in rule["regex"] and not re.fullmatch(r".*?[a-f0-9-]{16,}", secret):
        tail = "".join(random.choice((letter, letter.upper())) for letter in secret[12:])
        secret = _secret_in(rule, made.replace(secret, secret[:12] + tail)) or secret
    if _secret_in(rule, _SENTENCE.format(secret)) == secret:
        yield "alone", _SENTENCE.format(secret), secret
    else:
        named = (text for text in _settings(rule["id"], secret) if _secret_in(rule, text) == secret)
        yield from (("after a name", text, secret) for text in named)


def main(
    rules: Annotated[Path, typer.Argument(help="gitleaks' config/gitleaks.toml.")],
    seed: Seed = 0,
    values: Annotated[int, typer.Option(help="Values to make for each rule.")] = 20,
) -> None:
    random, redactor = Random(seed), Redactor()
    listed = tomllib.loads(rules.read_text(encoding="utf-8"))["rules"]
    tried, missed, examples = Counter[tuple[str, str]](), Counter[tuple[str, str]](), {}
    for rule in listed:
        if "path" in rule or _PUBLIC.search(rule["id"]):
            continue
        for how, text, secret in (case for _ in range(values) for case in _cases(rule, random)):
            tried[how, rule["id"]] += 1
            if secret[-12:] in redactor.redact(text):
                missed[how, rule["id"]] += 1
                examples[how, rule["id"]] = text
    rows = []
    for how in ("alone", "after a name"):
        keys = [key for key in tried if key[0] == how]
        cases, misses = (sum(counter[key] for key in keys) for counter in (tried, missed))
        whole = sum(not missed[key] for key in keys)
        rows.append([how, f"{1 - misses / cases:.1%} of {cases:,}", f"{whole} of {len(keys)}"])
    print_table(["The secret stands", "replaced", "rules with no miss"], rows)
    for key, count in missed.most_common():
        print(f"  missed {count} of {tried[key]}: {key[1]}: {examples[key][:110]!r}")
    untried = sorted({rule["id"] for rule in listed} - {rule_id for _, rule_id in tried})
    print(f"Not tried (public ids, rules for files, or no case could be made): {', '.join(untried)}")


if __name__ == "__main__":
    run(main)
