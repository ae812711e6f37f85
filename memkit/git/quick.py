"""A read-only question to git, for paths that cannot afford to import GitPython."""

import os

from memkit.git.files import Checkout


def ask_git(checkout: Checkout, arguments: list[str], seconds: float, stdin: str = "") -> str | None:
    """None if git fails or takes longer than `seconds`."""
    import subprocess

    place = {"GIT_DIR": checkout.git_dir, "GIT_WORK_TREE": checkout.top, "GIT_LITERAL_PATHSPECS": "1"}
    settings = ["-c", "log.follow=false", "-c", "log.showRoot=true", "-c", "core.fsmonitor=false"]
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *settings, *arguments],
            cwd=checkout.top,
            env=os.environ | place,
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
