"""python -m evals.secrets [REAL_LOGS ...]

Plants fake secrets in Claude Code logs and looks for them in everything that `memkit import` wrote.
With real logs, it also lists each redaction in their wiki and has Kingfisher scan it.
Exits with 1 if a target is missed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from evals.harness import Seed, run
from evals.secrets.hostile import PIECES, hostile
from memkit.redaction import Redactor
from tests.kit.fake_secrets import KEYS, KINDS, Fake, fake

PLACES = ("prompt", "reply", "command", "output")
KEY_SETTINGS = ("Use {} for now.", "`{}`", '"{}"', "{}", "(it was {}).", "VALUE={}", "line one\\n{}")
LEAST_CAUGHT = 0.98
MOST_SHARE = 0.15
GROWTH = 8  # hostile text grows by this factor; quadratic time would grow by its square


def memkit(home: Path, *arguments: str | Path, module: str = "memkit") -> str:
    own = ("MEMKIT_", "XDG_", "APPDATA", "LOCALAPPDATA")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment |= {"HOME": str(home), "USERPROFILE": str(home)}
    command = [sys.executable, "-m", module, "--wiki", home / "wiki", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"memkit failed: {done.stderr.strip()}")
    return done.stdout


def write_log(folder: Path, name: str, texts: dict[str, str]) -> None:
    call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": texts["command"]}}
    result = {"type": "tool_result", "tool_use_id": "call", "is_error": True, "content": texts["output"]}
    reply = {"type": "text", "text": texts["reply"]}
    messages = [("user", texts["prompt"]), ("assistant", [call]), ("user", [result]), ("assistant", [reply])]
    session = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
    with (folder / f"{session}.jsonl").open("w", encoding="utf-8") as log:
        for number, (role, content) in enumerate(messages):
            record = {
                "type": role,
                "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{name}/{number}")),
                "sessionId": session,
                "cwd": "/projects/shop",
                "timestamp": f"2026-03-04T10:0{number}:00.000Z",
                "message": {"role": role, "content": content},
            }
            log.write(json.dumps(record) + "\n")


def plant(folder: Path, random: Random, rounds: int) -> dict[str, Fake]:
    """Each fake by the label before it, which shows that its turn reached the wiki."""
    planted = {}
    for kind in [*KINDS] * rounds:
        texts = {}
        for place in PLACES:
            label, secret = f"{place}{len(planted):05}", fake(kind, random)
            setting = random.choice(KEY_SETTINGS) if kind in KEYS else "{}"
            texts[place] = f"{label} {setting.format(secret.text)}"
            planted[label] = secret
        write_log(folder, label, texts)
    return planted


def everything_written(home: Path) -> str:
    """Pages, file names, the index, and every git object."""
    command = ["git", "-C", str(home / "wiki"), "cat-file", "--batch-all-objects", "--batch"]
    parts = [subprocess.run(command, capture_output=True, check=True).stdout]
    for path in home.rglob("*"):
        if path.is_file() and ".git" not in path.parts:
            parts += [os.fsencode(path), path.read_bytes()]
    return b"\n".join(parts).decode("latin-1").replace("\\", "")


def catch_rate(logs: Path, home: Path, seed: int, rounds: int) -> bool:
    planted = plant(logs, Random(seed), rounds)
    memkit(home, "import", logs)
    written = everything_written(home)
    if absent := planted.keys() - set(re.findall(rf"(?:{'|'.join(PLACES)})\d{{5}}", written)):
        sys.exit(f"{len(absent)} planted turns never reached the wiki, such as {min(absent)}.")
    missed = Counter(secret.kind for secret in planted.values() if secret.survives_in(written))
    rate = 1 - missed.total() / len(planted)
    print(f"Caught {rate:.2%} of {len(planted)} secrets of {len(KINDS)} kinds, in {', '.join(PLACES)}.")
    for kind, count in missed.most_common():
        print(f"  missed {count}: {kind}")
    return rate >= LEAST_CAUGHT


def share_of_import(logs: list[Path], home: Path) -> bool:
    inside, whole = json.loads(memkit(home, "import", *logs, module="evals.secrets.timed").splitlines()[-1])
    print(f"Redaction took {inside:.2f} of the import's {whole:.2f} CPU seconds: {inside / whole:.1%}.")
    return 0 < inside / whole < MOST_SHARE


def seconds(redactor: Redactor, text: str) -> float:
    began = time.process_time()
    redactor.redact(text)
    return time.process_time() - began


def linearity(size: int) -> bool:
    redactor, growths, slowest = Redactor(), {}, 0.0
    for name, piece in PIECES.items():
        small, large = (
            min(seconds(redactor, hostile(piece, length)) for _ in range(2))
            for length in (size, size * GROWTH)
        )
        growths[name] = large / max(small, 1e-3)  # shorter times are noise
        slowest = max(slowest, large)
    worst = max(growths, key=growths.__getitem__)
    print(
        f"{GROWTH} times the hostile text took at most {growths[worst]:.1f} times as long ({worst}); "
        f"the slowest of {len(PIECES)} texts of {size * GROWTH:,} characters took {slowest:.2f} s."
    )
    return growths[worst] < 2 * GROWTH


def audit(wiki: Path) -> bool:
    """Lists the redactions, to be read for false alarms, and what either scanner still finds."""
    try:
        from kingfisher_sdk import Scanner
    except ImportError:
        sys.exit("Kingfisher is not installed. Run `uv sync --group evals`.")
    kingfisher, redactor, counts = Scanner(), Redactor(), Counter[str]()
    for path in sorted(wiki.rglob("*.md")):
        text = path.read_text(encoding="utf-8")
        rows = [
            ("redacted", repr(text[max(0, mark.start() - 60) : mark.end() + 20]))
            for mark in re.finditer("‹redacted:[^›]*›", text)
        ]
        # Only `scan`: Kingfisher's validator would send what it finds to the providers.
        rows += [("Kingfisher", found.rule_id) for found in kingfisher.scan(text) if found.visible]
        rows += [("memkit", f"{found.kind}, line {found.line}") for found in redactor.findings(text)]
        for what, detail in rows:
            print(f"  {what}: {path.name}: {detail}")
        counts.update(["pages", *(what for what, _ in rows)])
    print(
        f"{counts['pages']} pages hold {counts['redacted']} redactions. "
        f"Still found: {counts['Kingfisher']} by Kingfisher, {counts['memkit']} by memkit."
    )
    return not counts["Kingfisher"] and not counts["memkit"]


def main(
    real_logs: Annotated[list[Path] | None, typer.Argument(help="Files or folders of agents' logs.")] = None,
    seed: Seed = 0,
    rounds: Annotated[int, typer.Option(help="Fakes of each kind in each place.")] = 3,
    characters: Annotated[int, typer.Option(help="The size of the smaller hostile texts.")] = 25_000,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        logs, planted_home, real_home = (Path(scratch, name) for name in ("logs", "planted", "real"))
        for folder in (logs, planted_home, real_home):
            folder.mkdir()
        met = [catch_rate(logs, planted_home, seed, rounds), linearity(characters)]
        if real_logs:
            met += [share_of_import(real_logs, real_home), audit(real_home / "wiki")]
        else:
            share_of_import([logs], real_home)  # shown but no target: every turn here holds a secret
    sys.exit(not all(met))


if __name__ == "__main__":
    run(main)
