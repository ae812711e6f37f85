"""Runs read-only git commands without GitPython, whose import a hook cannot afford."""

import os

# Inside a git hook, these point at that hook's repository.
_LOCATIONS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
)
# A repository's configuration can change what `log` prints, and name a monitor program to run.
READING_OPTIONS = ("-c", "log.follow=false", "-c", "log.showRoot=true", "-c", "core.fsmonitor=")


def ask_git(
    folder: str, *arguments: str, git_dir: str = "", stdin: str = "", seconds: float | None = None
) -> str | None:
    """Return what git prints in `folder`; None if it fails, is missing or takes longer than `seconds`.

    With `git_dir`, `folder` is the top of that repository's working tree. Pathspecs are literal.
    """
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
    place = [f"--git-dir={git_dir}", "--work-tree=."] if git_dir else []
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *place, *READING_OPTIONS, *arguments],
            cwd=folder,
            env=environment,
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
