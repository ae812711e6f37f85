"""The `memkit` command."""

import gc
import os
import sys


def _use_utf8_names() -> None:
    """Pages are named in UTF-8 on every machine, also where the locale would have Python refuse that."""
    if sys.getfilesystemencoding() != "utf-8" and os.name == "posix" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def main() -> None:
    gc.set_threshold(500_000)  # a command makes many objects and few cycles
    _use_utf8_names()
    arguments = sys.argv[1:]
    first = "".join(arguments[:1])
    place = 2 if first == "--wiki" else 1 if first.startswith("--wiki=") else 0
    # Hooks run on every prompt, so they skip the command-line framework and its start-up time.
    if arguments[place : place + 1] == ["hook"] and "--help" not in arguments:
        from memkit.agents.hooks.main import main as run_hook

        run_hook(arguments[:place] + arguments[place + 1 :])
    else:
        from memkit.cli import scan_ahead

        scan_ahead.start("".join(arguments[place : place + 1]), arguments)
        from memkit.cli.app import run

        try:
            run(arguments)
        finally:
            gc.freeze()  # or Python would search all objects for cycles, several times, as it exits


if __name__ == "__main__":
    main()
