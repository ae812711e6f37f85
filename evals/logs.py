"""Whether the pages hold what people typed: each prompt once, no client text, commands as grep needs them.

    python -m evals.logs LOGS... [--released PATH/TO/memkit] [--sample 100]

Reads logs of Claude Code, Codex, Gemini CLI and pi, and the pages made of them, with none of memkit's code.
With `--released`, that command imports the logs first, and every ref that it made must still be there.
Exits with 1 if a prompt is missing or doubled, or a ref is lost.
"""

import json
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from evals.harness import Seed, memkit_command, print_table, run, scratch_home

Record = dict[str, Any]
Logs = Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="Folders of logs.")]

_USER = ("user", "dev")  # published logs have the account's name replaced
_TURN = re.compile(r"^(?:## (User|\w[\w-]*)\b.*|(?:> )?- \*\*.*) \^[a-z0-9]{8}$", re.MULTILINE)
_FOLD = re.compile(r"^> \[!tools\]- .*$", re.MULTILINE)  # opens the calls that follow a turn
_NOT_TYPED = re.compile(
    r"\s*(?:<[a-z_-]+>|\[Request interrupted|Operation stopped by hook|Implement the following plan:"
    r"|The user wants to clarify)"
)
_SETS_UP_THE_CLIENT = re.compile(r"/(?:help|skills|compact|model \w+)")


def records_in(log: Path) -> Iterator[Record]:
    text, decoder = log.read_text(errors="replace"), json.JSONDecoder()
    for line in [text] if log.suffix == ".json" else text.split("\n"):
        with suppress(ValueError):
            while line := line.strip():
                record, end = decoder.raw_decode(line)
                line = line[end:]
                if isinstance(record, dict):
                    yield record


def parts_of(content: Any) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def claude_prompts(records: list[Record]) -> Iterator[str]:
    main = [record for record in records if not record.get("isSidechain")]
    messages = [record for record in main if record.get("type") in (*_USER, "assistant")]
    for record, following in zip(messages, [*messages[1:], {}], strict=False):
        if record["type"] == "assistant" or record.get("isMeta") or record.get("isCompactSummary"):
            continue
        if isinstance(details := record.get("toolUseResult"), dict):
            yield from details.get("answers", {}).values()
        for part in parts_of(record["message"]["content"]):
            text = part.get("text", "")
            if part.get("is_error") and "the user said:\n" in str(part["content"]):
                yield part["content"].partition("the user said:\n")[2]
            elif command := re.search(r"<command-name>(.*)</command-name>", text):
                arguments = "".join(re.findall(r"(?s)<command-args>(.+)</command-args>", text))
                is_answered = following.get("isMeta") and "aveat" not in str(following["message"])[:99]
                yield f"{command[1]} {arguments}" if arguments or is_answered else ""
            else:
                yield text


def queued_prompts(records: list[Record], logged: list[str]) -> Iterator[str]:
    """Yield what was typed into Claude Code's queue and has no record of its own."""
    unmatched = Counter(logged)
    for record in records:
        if record.get("operation") == "enqueue" and isinstance(text := record.get("content"), str):
            unmatched[text] -= 1
            if unmatched[text] < 0:
                yield text


def other_prompts(records: list[Record]) -> Iterator[str]:
    for record in records:
        payload = record.get("payload", {})
        if payload.get("type") in ("user_message", "dev_message"):
            yield payload["message"]
        elif payload.get("item", {}).get("type") == "UserMessage":
            yield from (part.get("text", "") for part in payload["item"]["content"])
        elif record.get("type") == "message" and record.get("message", {}).get("role") in _USER:
            yield from (part.get("text", "") for part in parts_of(record["message"]["content"]))
        for message in record.get("messages", ()):
            if message["type"] in _USER:
                yield from (part.get("text", "") for part in parts_of(message["content"]))


def prompts_in(records: list[Record]) -> list[str]:
    logged = list(claude_prompts(records)) if any("parentUuid" in record for record in records) else []
    texts = [*logged, *queued_prompts(records, logged), *other_prompts(records)]
    return [
        t for t in texts if t.strip() and not _NOT_TYPED.match(t) and not _SETS_UP_THE_CLIENT.fullmatch(t)
    ]


def commands_in(value: Any) -> Iterator[str]:
    """Yield the command of each shell call, wherever a record holds one."""
    if isinstance(value, dict) and value.get("type") not in ("progress", "api-request-blob", "call-started"):
        if str(value.get("name")).lower() in ("bash", "shell", "exec_command", "run_shell_command"):
            given = value.get("input") or value.get("arguments") or value.get("args") or {}
            arguments = json.loads(given) if isinstance(given, str) else given
            command = arguments.get("command") or arguments.get("cmd") or ""
            yield command[-1] if isinstance(command, list) else command
    elif not isinstance(value, list):
        return
    for inner in value.values() if isinstance(value, dict) else value:
        yield from commands_in(inner)


def session_of(log: Path, records: list[Record]) -> str:
    ids = [r.get("sessionId") or r.get("payload", r).get("id") for r in records]
    return log.stem if log.stem in ids else next(filter(None, ids), "")


def pages_in(wiki: Path) -> dict[str, str]:
    """Return the text of each session's pages."""
    pages: dict[str, str] = defaultdict(str)
    for path in sorted(wiki.glob("sessions/**/*.md")):
        text = path.read_text()
        pages[re.findall(r'(?m)^session: "?([^"\n]+)', text)[0]] += text
    return pages


def user_turns(page: str) -> list[str]:
    pieces = _TURN.split(_FOLD.sub("", page))
    return [text.strip() for label, text in zip(pieces[1::2], pieces[2::2], strict=True) if label == "User"]


def refs_in(wiki: Path) -> Counter[tuple[str, str]]:
    pages = pages_in(wiki).values()
    ids = ((re.findall(r"(?m)^id: (\w+)", page)[0], re.findall(r"(?m) \^(\w{8})$", page)) for page in pages)
    return Counter((page, turn) for page, turns in ids for turn in ("", *turns))


def letters(text: str) -> str:
    """Drop all that escaping may add."""
    return re.sub(r"(?m)^( *(?:```|~~~)+)text |[\W_]", "", text)


def compare(typed: list[str], turns: list[str]) -> dict[str, list[str]]:
    """Sort prompts into found and missing, and the turns left over into doubled and never typed."""
    left = [(re.compile(".*".join(map(letters, re.split("‹redacted:.*?›", t)))), t) for t in turns]
    verdicts: dict[str, list[str]] = defaultdict(list)
    for prompt in typed:
        turn = next((turn for turn in left if turn[0].fullmatch(letters(prompt))), None)
        verdicts["found" if turn else "missing"].append(prompt)
        if turn:
            left.remove(turn)
    for pattern, text in left:
        is_double = any(pattern.fullmatch(letters(prompt)) for prompt in typed)
        verdicts["doubled" if is_double else "never typed"].append(text)
    return verdicts


def main(
    logs: Logs,
    released: Annotated[Path | None, typer.Option(exists=True, help="An earlier release's command.")] = None,
    sample: Annotated[int, typer.Option(help="Print this many random user turns, to be read.")] = 0,
    seed: Seed = 0,
) -> None:
    with scratch_home() as home:
        wiki = home / "wiki"
        if released:
            subprocess.run([released, "--wiki", wiki, "import", *logs], check=True, capture_output=True)
        before = refs_in(wiki)
        subprocess.run(memkit_command(wiki, "import", *logs), check=True, capture_output=True)
        pages, after = pages_in(wiki), refs_in(wiki)
    verdicts: dict[str, list[str]] = {name: [] for name in ("found", "missing", "doubled", "never typed")}
    greppable: Counter[bool] = Counter()
    for log in sorted(file for folder in logs for file in folder.rglob("*.json*")):
        records = list(records_in(log))
        if typed := prompts_in(records):
            page = pages[session_of(log, records)]
            for verdict, texts in compare(typed, user_turns(page)).items():
                verdicts[verdict] += (f"{log.name}: {text[:200]!r}" for text in texts)
            greppable.update(
                line in page for line in map(str.strip, commands_in(records)) if "\n" not in line
            )
    lost = [ref for ref in before if after[ref] != 1]
    rows: list[tuple[str, object]] = [(f"prompts {name}", len(texts)) for name, texts in verdicts.items()]
    rows.append(("one-line commands found as typed", f"{greppable[True]} of {greppable.total()}"))
    if released:
        rows.append(("refs kept", f"{len(before) - len(lost)} of {len(before)}"))
        rows.append(("turns added", (after - before).total()))
    print_table(("", "count"), rows)
    for name in ("missing", "doubled", "never typed"):
        print(*(f"{name}: {text}\n" for text in verdicts[name]), sep="", end="")
    turns = [turn for page in pages.values() for turn in user_turns(page)]
    for turn in random.Random(seed).sample(turns, min(sample, len(turns))):
        print(f"\n> {turn}")
    raise typer.Exit(bool(lost or verdicts["missing"] or verdicts["doubled"]))


if __name__ == "__main__":
    run(main)
