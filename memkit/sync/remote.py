"""The remote that the wiki's branch tracks, else `origin`. Nothing forces a push or waits for a person."""

import re

from indexer.errors import MemkitError
from memkit.git.locks import clear_stale_locks
from memkit.git.repository import Repository
from memkit.git.runner import GitError

_ANSWER_SECONDS = 30
_TRANSFER_SECONDS = 1800
_OPTIONS = ("http.lowSpeedLimit=1", "http.lowSpeedTime=60", "gc.auto=0", "maintenance.auto=false")
_ENVIRONMENT = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "0",  # the user's pre-push hook inherits it
}
_DENIED = re.compile(
    r"(?i)authentication|permission denied|could not read (?:user|pass)|host key|error: 40[13]"
)


class OfflineError(MemkitError):
    """The remote could not be reached."""


class RefusedError(MemkitError):
    """The remote answered, and said no."""


class OtherHashError(RefusedError):
    """The remote names its objects by another hash than this repository."""

    def __init__(self, address: str, algorithm: str) -> None:
        super().__init__(
            f"{address} is a {algorithm} repository and this wiki's is not, so git cannot join them. "
            "Run `memkit init --from` in a new folder, and copy the pages there."
        )
        self.algorithm = algorithm


class Remote:
    def __init__(self, repository: Repository, address: str, name: str = "origin") -> None:
        self.repository = repository
        self.name = name
        self.address = without_credentials(address)
        self.branch = repository.checkout.branch
        upstream = repository.attempt("rev-parse", "--symbolic-full-name", "@{upstream}") or ""
        if upstream.startswith(f"refs/remotes/{name}/"):
            self.branch = upstream.removeprefix(f"refs/remotes/{name}/")
        self._complaint = ""

    @classmethod
    def of(cls, repository: Repository | None) -> "Remote | None":
        """Return the wiki's remote; None if it has none, or is a part of a larger repository."""
        if repository is None or not repository.is_own or not repository.checkout.remote:
            return None
        tracked = repository.attempt("config", f"branch.{repository.checkout.branch}.remote")
        name = tracked if tracked and tracked != "." else "origin"  # a dot is this repository itself
        address = repository.attempt("config", f"remote.{name}.url")
        return cls(repository, address, name) if address and not name.startswith("-") else None

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.name}/{self.branch}"

    def last_seen(self) -> str | None:
        return self.repository.attempt("rev-parse", "--quiet", "--verify", self.tracking_ref)

    def fetch(self) -> str | None:
        """Fetch the wiki's branch and return its tip; None if the remote is empty."""
        tip = self._find_tip()
        clear_stale_locks(self.repository.checkout)
        if tip is None:
            self.repository.attempt("update-ref", "-d", self.tracking_ref)
        elif tip != self.last_seen():
            wanted = f"+refs/heads/{self.branch}:{self.tracking_ref}"
            self._ask("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", self.name, wanted)
            tip = self.last_seen()
        return tip

    def push(self, commit: str, onto: str | None) -> bool:
        """Push `commit`. False if another clone moved the remote on from `onto` first."""
        for _ in range(2):  # a rival can hold the branch's lock before its own push shows
            flags = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
            if self._git("push", *flags, self.name, f"{commit}:refs/heads/{self.branch}") is not None:
                self.repository.attempt("update-ref", self.tracking_ref, commit)
                return True
            complaint = self._complaint
            tip = self.fetch()
            if tip and self.repository.attempt("merge-base", "--is-ancestor", commit, tip) is not None:
                return True  # only the answer was lost
            if tip != onto:
                return False
        raise RefusedError(f"{self.address} refused the push ({complaint}). Check your access to it.")

    def _find_tip(self) -> str | None:
        """Return the tip of this clone's branch there, else of the remote's main one."""
        listing = self._ask(
            "ls-remote", "--symref", self.name, "HEAD", "refs/heads/*", seconds=_ANSWER_SECONDS
        )
        tips = {name: tip for tip, name in re.findall(r"(?m)^(\w+)\trefs/heads/([^\s-]\S*)$", listing)}
        named = re.findall(r"(?m)^ref: refs/heads/(\S+)\tHEAD$", listing)
        branch = next((name for name in (self.branch, *named, "main", "master", *tips) if name in tips), None)
        if branch is None:
            return None
        self._check_not_side_branch(branch)
        if len(tips[branch]) != len(self.repository.empty_tree):
            raise OtherHashError(self.address, "sha1" if len(tips[branch]) == 40 else "sha256")
        self.branch = branch
        return str(tips[branch])

    def _check_not_side_branch(self, target: str) -> None:
        """Refuse to share a branch under another name, unless it is this clone's main one."""
        local = self.repository.checkout.branch
        if local in (target, ""):
            return
        listing = self.repository.run("for-each-ref", "--format=%(refname:strip=2) %(upstream)", "refs/heads")
        others = dict(line.partition(" ")[::2] for line in listing.splitlines())
        upstream = f"refs/remotes/{self.name}/{target}"
        is_main = others.pop(local, "") == upstream or local in ("main", "master")
        if target in others or upstream in others.values() or (others and not is_main):
            raise RefusedError(
                f"The wiki is on the side branch `{local}`, and {self.address} shares `{target}`. "
                f"Switch back, or share this branch: git push -u {self.name} {local}."
            )

    def follow(self) -> None:
        """Make the remote's branch the upstream of the local one."""
        local = self.repository.checkout.branch
        if self.repository.attempt("config", f"branch.{local}.remote") is None:
            self.repository.attempt("config", f"branch.{local}.merge", f"refs/heads/{self.branch}")
            self.repository.attempt("config", f"branch.{local}.remote", self.name)

    def _ask(self, *arguments: str, seconds: float = _TRANSFER_SECONDS) -> str:
        output = self._git(*arguments, seconds=seconds)
        if output is not None:
            return output
        if _DENIED.search(self._complaint):
            raise RefusedError(
                f"{self.address} refused access ({self._complaint}). memkit never asks for a password: "
                "set up an SSH key or a git credential helper."
            )
        raise OfflineError(
            f"{self.address} cannot be reached ({self._complaint}). Check the address and the connection."
        )

    def _git(self, *arguments: str, seconds: float = _TRANSFER_SECONDS) -> str | None:
        """Run a git command that uses the network; None if it fails."""
        options = (word for option in _OPTIONS for word in ("-c", option))
        try:
            output = self.repository.run_bytes(*options, *arguments, env=_ENVIRONMENT, seconds=seconds)
        except GitError as error:
            self._complaint = _first_complaint(error.complaint)
            return None
        return output.decode(errors="replace")


def _first_complaint(text: str) -> str:
    lines = (line.strip(" !.") for line in text.splitlines())
    said = next((line for line in lines if line and not line.startswith(("To ", "hint:", "Warning:"))), "")
    return without_credentials(said.removeprefix("fatal: "))[:200] or "git gave no reason"


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)
