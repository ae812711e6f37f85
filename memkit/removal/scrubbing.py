"""`scrub`: applies today's rules, and strings that the user names, to what the wiki already holds."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from indexer.db.catalog import entries
from indexer.errors import MemkitError
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import encoded_detail
from indexer.syntax.files import decode, lines_of, unix_lines
from memkit.format.filenames import safe_name
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.git.history import history_lock, purge, refs_of
from memkit.git.objects import Objects, beyond
from memkit.git.repository import Repository
from memkit.redaction import Redactor
from memkit.redaction.scrubbed import SHORTEST, Scrubbed, record_of
from memkit.removal import traces
from memkit.removal.cleaning import Cleaner
from memkit.removal.edits import Edit, apply_edits, editable_paths, planned_edits
from memkit.removal.rewriting import Rewrite, check_rewritable
from memkit.store.change import Change, writing
from memkit.store.overviews import delete_overviews
from memkit.store.secrets import PRIVATE_LINES, note_private_lines, secrets_in
from memkit.store.tombstones import Tombstones
from memkit.workspace.identity import project_name
from memkit.workspace.workspace import SCRUBBED, Workspace

_ALL_LOCAL = ["--exclude=refs/remotes/*", "--all"]
# Every wiki needs these, so a string that is a part of one cannot go.
_FORMAT_WORDS = """type: session: sessions/ id: title: date: started: ended: agent: model: project: projects/
branch: commit: folder: parent: files: compacted: status: owner: claimed: expires: notes/ tasks/ handoffs/
archive/ .original.md records/ memkit.toml format epoch topics/ also: replaced
user sub-agent plan brief ‹redacted:scrubbed›"""


@dataclass
class Scrubbing:
    changed: list[str] = field(default_factory=list)  # paths, as they are afterwards
    left: list[str] = field(default_factory=list)  # files with a secret that memkit does not edit
    logs: list[str] = field(default_factory=list)  # the agents' own, which still hold the text
    commits: int = 0  # that hold removed text; counted only for a rewrite of history
    epoch: int | None = None  # the new one, if other clones may have the history that was rewritten


def plan_scrub(workspace: Workspace, text: str = "", *, history: bool = False) -> Scrubbing:
    patterns, allow, scrubbed = workspace.redaction_rules
    redactor = Redactor(patterns, allow, [*scrubbed, *_new_records(workspace, text)])
    edits = planned_edits(workspace.root, page_cleaner(workspace, redactor))
    plan = Scrubbing([edit.new_path for edit in edits if not edit.path.startswith(f"{OVERVIEWS_FOLDER}/")])
    if history and (repository := _rewritable(workspace)).head():
        cleaner = Cleaner(Tombstones.in_wiki(workspace.root), redactor, spared=_refs(workspace))
        plan.commits = len(Rewrite(Objects(repository), cleaner, _ALL_LOCAL, {}).affected)
    return plan


def scrub(workspace: Workspace, text: str = "", *, history: bool = False) -> Scrubbing:
    """Remove secrets from the wiki. `text` is one more string to remove, now and from later imports."""
    workspace.require()
    records = _new_records(workspace, text)
    repository = _rewritable(workspace) if history else None
    with (
        history_lock(repository) if repository else nullcontext(),
        writing(workspace, "Scrub pages") as change,
    ):
        delete_overviews(change)
        change.append_lines(SCRUBBED, records)
        workspace.reload()
        edits = _scrub_pages(change, private=True)
        done = Scrubbing([edit.new_path for edit in edits], _uneditable_with_secrets(workspace))
        if repository:
            _scrub_history(change, done)
        secrets = {text.strip(), *_secrets_of(workspace.redactor, edits)} - {""}
        done.logs = traces.logs_holding(workspace, secrets)
        if edits or records or history:
            traces.erase(workspace)
    return done


def clean_unpushed(change: Change, pushed: str | None) -> Scrubbing:
    """Take secrets out of the pages, and out of the commits that `pushed` lacks. Needs the history lock."""
    workspace, repository = change.workspace, change.repository
    done = Scrubbing([edit.new_path for edit in _scrub_pages(change, private=False)])
    change.commit_everything()
    rewrite = rewrite_of(change, beyond("HEAD", pushed), redactor_of_history(workspace))
    if rewrite.affected:
        rewrite.apply_after(pushed)
        purge(repository)
    if rewrite.affected or done.changed:
        traces.erase(workspace)
    done.commits = len(rewrite.affected)
    return done


def _scrub_pages(change: Change, *, private: bool) -> list[Edit]:
    workspace = change.workspace
    edits = planned_edits(workspace.root, page_cleaner(workspace, workspace.redactor, private=private))
    for edit in edits:
        note_private_lines(workspace.root, workspace.redactor, edit.old)
    apply_edits(change, edits)
    change.commit()
    return edits


def _scrub_history(change: Change, done: Scrubbing) -> None:
    change.commit_everything()
    repository, objects = change.repository, Objects(change.repository)
    rewrite = rewrite_of(change, _ALL_LOCAL, redactor_of_history(change.workspace))
    done.commits = len(rewrite.affected)
    if rewrite.affected:
        pushed = repository.attempt("rev-parse", "--verify", "--quiet", "@{upstream}")
        remote = objects.commits("--remotes", with_files=False)
        is_shared = not rewrite.affected.isdisjoint(commit.id for commit in remote)
        has_one_remote = len(refs_of(repository, "refs/remotes")) == 1
        if objects.merge_base(pushed, "HEAD") and has_one_remote and not is_shared:
            rewrite.apply_after(pushed)
        else:
            done.epoch = rewrite.apply_to_all()
    repository.run("reset", "--quiet")  # what was only staged would outlive the purge
    purge(repository)


def rewrite_of(
    change: Change, revisions: list[str], redactor: Redactor | None, tombstones: Iterable[str] = ()
) -> Rewrite:
    """Plan the cleaning of these commits, by the wiki's tombstones and these. HEAD's files are kept."""
    objects = Objects(change.repository)
    tree = objects.tree(change.repository.head())
    gone = Tombstones(Tombstones.in_wiki(change.root).lines.union(tombstones))
    cleaner = Cleaner(gone, redactor, unmoved=tree, spared=_refs(change.workspace))
    return Rewrite(objects, cleaner, revisions, tree)


def redactor_of_history(workspace: Workspace) -> Redactor:
    """Return a redactor that also knows the lines which were marked private after they were committed."""
    patterns, allow, scrubbed = workspace.redaction_rules
    return Redactor(patterns, allow, [*scrubbed, *lines_of(workspace.root / PRIVATE_LINES)])


def _rewritable(workspace: Workspace) -> Repository:
    repository = Repository.find(workspace.root)
    if repository is None:
        raise MemkitError(f"{workspace.root} has no git history. Run `memkit scrub` without --history.")
    if not workspace.settings["git.commit"]:
        raise MemkitError("`git.commit` is off, so git is left to you. Turn it on to rewrite the history.")
    check_rewritable(repository)
    return repository


def _refs(workspace: Workspace) -> set[str]:
    return {entry.ref for entry in entries(workspace.refresh(complete=True))}


def page_cleaner(workspace: Workspace, redactor: Redactor, *, private: bool = True) -> Cleaner:
    """Return the cleaner of the working files, which also finishes a `forget` that was killed."""
    tombstones = Tombstones.in_wiki(workspace.root)
    return Cleaner(tombstones.binding_on(tombstones), redactor, private=private)


def _uneditable_with_secrets(workspace: Workspace) -> list[str]:
    repository = Repository.find(workspace.root)
    if repository is None or not repository.is_own:
        return []
    listed = repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    others = set(listed) - set(editable_paths(workspace.root))
    files = {path: workspace.root / path for path in sorted(others)}
    plain = (path for path, file in files.items() if file.is_file() and not file.is_symlink())
    return [path for path in plain if secrets_in(workspace.redactor, path, files[path].read_bytes())]


def _secrets_of(redactor: Redactor, edits: Sequence[Edit]) -> set[str]:
    texts = (decode(edit.old).text for edit in edits)
    return {
        unescape_prose(text[found.start : found.end]) for text in texts for found in redactor.findings(text)
    }


def _new_records(workspace: Workspace, text: str) -> list[str]:
    """Return a record for each form in which a page, a header or a file name may hold the string."""
    text = unix_lines(text).strip()
    if not text:
        return []
    if len(text.encode(errors="replace")) < SHORTEST or text.lower() in _FORMAT_WORDS:
        raise MemkitError("That string is too short, or a part of the wiki's format. Give a longer one.")
    spellings = {unicodedata.normalize(form, text) for form in ("NFC", "NFD")} | {text}
    forms = {case(spelling) for spelling in spellings for case in (str, str.lower, str.upper, str.title)}
    forms |= {" ".join(text.split()), text.replace("\n", "\r\n"), text.replace("\n", "\n  > ")}
    forms |= {json.dumps(text, ensure_ascii=False)[1:-1], encoded_detail(text)}
    forms |= {name for name in (safe_name(text), project_name(text)) if len(name) >= max(8, 0.8 * len(text))}
    known = Scrubbed(lines_of(workspace.root / SCRUBBED))
    distinct = {form.encode("utf-8", "surrogatepass").lower(): form for form in sorted(forms)}
    return [record_of(form) for form in distinct.values() if not known.has(form)]
