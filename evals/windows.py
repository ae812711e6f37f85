"""Runs the main job and the tests on Windows' CPython under Wine, and counts why the rest fail.

    python -m evals.windows PYTHON.exe FOLDER_OF_GIT.exe... [--every 5]

That Python needs memkit's dependencies and pytest: `uv pip install --python-platform windows --target …`.
Exits with 1 if the main job fails.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import typer

from evals.harness import print_table, run, scratch_home

_REPOSITORY = Path(__file__).parents[1]
_MAIN_JOB = "tests/test_main_job.py"
_BATCH, _REASONS_SHOWN = 20, 25


def _in_wine(path: Path) -> str:
    return "Z:" + str(path.resolve()).replace("/", "\\")


def _outcomes(report: Path) -> list[tuple[str, str]]:
    """Return each test's name with why it failed: empty if it passed."""
    return [
        (f"{case.get('classname')}.{case.get('name')}", "".join(map(_reason, case[:1])))
        for case in ElementTree.parse(report).iter("testcase")
    ]


def _reason(result: ElementTree.Element) -> str:
    message = result.get("message", "").partition("\n")[0]
    return "skipped" if result.tag == "skipped" else re.sub(r"['\"].*|\d+", "…", message)[:80]


def _collected(python: list[str]) -> list[str]:
    command = [*python, "-X", "utf8", "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"]
    listing = subprocess.run(command, cwd=_REPOSITORY, input="", capture_output=True, encoding="utf-8").stdout
    return [line for line in listing.splitlines() if "::" in line]


def main(
    python: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    programs: Annotated[list[Path], typer.Argument(exists=True, help="Folders to put on Windows' PATH.")],
    every: Annotated[int, typer.Option(min=1, help="Run one test in so many.")] = 1,
    seconds: Annotated[int, typer.Option(help="Give up on a batch of tests after this long.")] = 600,
    failures: Annotated[Path | None, typer.Option(help="Write each failure to this file.")] = None,
) -> None:
    with scratch_home() as home:
        os.environ.setdefault("WINEPREFIX", str(home / "wine"))
        os.environ |= {"WINEDEBUG": "-all", "WINEPATH": ";".join(map(_in_wine, programs))}
        os.environ["PYTHONPATH"] = _in_wine(_REPOSITORY)

        def pytest(tests: list[str]) -> list[tuple[str, str]]:
            report, listed = home / "report.xml", home / "tests.txt"
            report.unlink(missing_ok=True)
            listed.write_text("\n".join(tests), encoding="utf-8")
            command = ["wine", str(python), "-m", "pytest", "-p", "no:cacheprovider", "--tb=short"]
            command += [f"--junitxml={_in_wine(report)}", f"@{_in_wine(listed)}"]
            try:
                done = subprocess.run(
                    command, cwd=_REPOSITORY, input=b"", capture_output=True, timeout=seconds
                )
            except subprocess.TimeoutExpired:
                subprocess.run(["wineserver", "--kill"])  # of this prefix alone
                return [(test, "its batch ran out of time") for test in tests]
            found = _outcomes(report) if report.exists() else []
            if failures and done.returncode:
                with failures.open("ab") as file:
                    file.write(done.stdout + done.stderr)
            return found + [(tests[0], "its batch could not be run")] * (len(tests) - len(found))

        ((_, problem),) = pytest([_MAIN_JOB])
        print(f"The main job: {problem or 'passed'}\n", flush=True)
        everywhere = _collected([sys.executable])[::every]
        in_wine = set(_collected(["wine", str(python)]))
        chosen = [test for test in everywhere if test in in_wine]
        batches = (chosen[start : start + _BATCH] for start in range(0, len(chosen), _BATCH))
        results = [row for batch in batches for row in pytest(batch)]
        results += [(test, "not collected there") for test in everywhere if test not in in_wine]
    reasons = Counter(reason or "passed" for _, reason in results)
    print(f"{reasons['passed']} of {len(results)} passed ({reasons['passed'] / len(results):.1%})\n")
    print_table(("", "tests"), reasons.most_common(_REASONS_SHOWN))
    sys.exit(bool(problem))


if __name__ == "__main__":
    run(main)
