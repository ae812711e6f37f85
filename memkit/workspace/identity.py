"""Works out what tells a session's project from others: its remote, its checkout and its folder."""

import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from indexer.syntax.names import is_reserved
from memkit.git.files import Checkout, find_checkout
from memkit.machine.paths import is_same, path_key, spellings

_INNER_WORKTREE = r"/(?:\.claude/worktrees|\.worktrees|\.git/worktrees|\.conductor)/.*"
# Tools that keep worktrees in a folder of their own, where only a name tells whose they are.
_OUTER_WORKTREE = (
    r"(?i)(.*/(?:conductor/workspaces|\.cursor/worktrees|\.claude-worktrees))/([^/]+).*"
    r"|(.*/\.codex/worktrees)/(?:[^/]+/)?([^/]+).*"
)
_GENERAL_FOLDER = (
    r"(?i)(?:\w:)?(?:/[^/]*|/(?:home|users)/[^/]+"
    r"(?:/(?:code|src|dev|work|workspace|projects|repos|git|documents|desktop|tmp))?)?"
)
_REMOTE_RESPELLINGS = (
    (r"^(?:www|ssh|altssh)\.", ""),
    (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
    (r"/_git/", "/"),
)


class Identity(NamedTuple):
    """Each part is a key of the wiki's record of projects, or empty."""

    remote: str = ""
    checkout: str = ""  # changes when the folder is given to another repository
    folders: tuple[str, ...] = ()  # the repository's or the session's own, with links followed first
    other_remotes: tuple[str, ...] = ()  # that the repository has too, as a fork has its upstream
    in_repository: bool = False

    @property
    def keys(self) -> list[str]:
        """The keys to record, strongest first."""
        return [key for key in (self.remote, self.checkout, *self.folders[:1]) if key]

    @property
    def names(self) -> set[str]:
        """The names that the project may go by. Without a repository, it may be a folder further up."""
        folders = [key.partition(":")[2] for key in self.folders]
        if not self.in_repository and not self.remote:
            folders += [above for folder in folders for above in folders_up_from(folder)]
        return {last_name(key) for key in (self.remote, *folders)} - {""}


def project_name(text: str) -> str:
    """Return `text` in the form that names a project and its folder."""
    name = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", text).lower()).strip("-.")[:60].strip("-.")
    return f"_{name}" if is_reserved(name) else name


def last_name(key: str) -> str:
    return project_name(key.removeprefix("folder:").removeprefix("remote:").rpartition("/")[2])


def name_choices(key: str) -> list[str]:
    """Return the names that a new project with this key gets, in order, until one is free."""
    parts = key.partition(":")[2].split("/")
    short = project_name(parts[-1]) or "root"
    return [short, project_name("-".join(parts[-2:])) or short, f"{short}-{zlib.crc32(key.encode()):08x}"]


def identity(cwd: str, remote: str = "") -> Identity:
    """`remote` is the one that the session's log names, which counts over what the folder holds today."""
    folders = spellings(cwd) if cwd else []
    checkout = next(filter(None, map(find_checkout, folders)), None)
    if checkout and is_same(checkout.top, "~") and not is_same(cwd, "~"):
        checkout = None  # a repository of dotfiles does not make one project of everything below it
    if not checkout:
        # The folder as it is comes last: an older wiki may have filed each worktree by itself.
        keys = [*map(_folder_key, folders), *(f"folder:{folder}" for folder in folders if "/" in folder)]
        return Identity(_remote_key(remote), folders=tuple(dict.fromkeys(keys)))
    is_plain = os.path.basename(checkout.common_dir) == ".git"
    top = os.path.dirname(checkout.common_dir) if is_plain else checkout.common_dir.removesuffix(".git")
    own, others = _remote_key(remote or checkout.remote), tuple(map(_remote_key, checkout.remotes.values()))
    if remote and comparable(own) not in map(comparable, others):
        return Identity(own, "", (_folder_key(top),), (), True)
    return Identity(own, _checkout_key(checkout), (_folder_key(top),), others, True)


@lru_cache(maxsize=4096)
def comparable(key: str) -> str:
    """Return a form that is equal for all spellings of a key."""
    kind, _, value = key.partition(":")
    if kind == "folder":
        return "folder:" + path_key(_without_worktree(value))
    for pattern, replacement in _REMOTE_RESPELLINGS if kind == "remote" else ():
        value = re.sub(pattern, replacement, value)
    return f"{kind}:{value}"


def is_outer_worktree(key: str) -> bool:
    return key.startswith("folder:") and bool(re.fullmatch(_OUTER_WORKTREE, key))


def folders_up_from(folder: str) -> Iterator[str]:
    """Yield the folder and those above it, short of one such as ~/code, which holds separate projects."""
    home = path_key(os.path.expanduser("~"))
    while "/" in folder and (key := path_key(folder)) != home and not re.fullmatch(_GENERAL_FOLDER, key):
        yield folder
        yield re.sub(r"[.-]worktrees$", "", folder)
        folder = folder.rpartition("/")[0]


def _remote_key(address: str) -> str:
    """Return a remote's key: the same for ssh and https, and without credentials."""
    address = re.sub(r"^[\w+]+://|[?#].*", "", address.strip())
    address = re.sub(r"^([^/:]+)(?::\d+(?=/))?[:/]/?", r"\1/", address.rpartition("@")[2])
    return address and "remote:" + address.rstrip("/").lower().removesuffix(".git")


def _folder_key(folder: str) -> str:
    folder = re.sub(r"[\x00-\x1f\ud800-\udfff]", "", folder).replace("\\", "/")
    return "folder:" + _without_worktree(folder).rstrip("/")


def _without_worktree(folder: str) -> str:
    if "worktrees" not in folder and "conductor" not in folder.lower():
        return folder
    folder = re.sub(_INNER_WORKTREE, "", folder)
    outer = re.fullmatch(_OUTER_WORKTREE, folder)
    return "/".join(filter(None, outer.groups())) if outer else folder


def _checkout_key(checkout: Checkout) -> str:
    """Return a key made of when git made the repository. It writes this file then, and never again."""
    try:
        made = os.stat(os.path.join(checkout.common_dir, "description")).st_mtime_ns
    except OSError:
        return ""
    return f"checkout:{zlib.crc32(os.fsencode(f'{checkout.common_dir} {made}')):08x}"
