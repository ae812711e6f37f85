"""Cursor's editor: `state.vscdb`, a key-value store with a row for each chat and each message ("bubble")."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import apsw

from indexer.errors import MemkitError
from memkit.format.injected import without_injected
from memkit.sources.calls import Calls
from memkit.sources.homes import user_folder
from memkit.sources.model import UNKNOWN_RECORD, Log, Occurrences, Said, Session, Source, fingerprint, sides
from memkit.sources.paths import uri_path
from memkit.sources.shapes import Record, decoded, first_string, mapping, mappings, parse_time, string
from memkit.sources.sqlite_store import first_row, has_table, is_store_with, read_only, rows, store_logs

_USER, _ASSISTANT = 1, 2

# A range of keys uses the index, which LIKE would not; ";" is the character after ":".
_BUBBLE_TOTALS = """
    SELECT substr(key, 10, instr(substr(key, 10), ':') - 1) AS id,
           max(rowid), total(octet_length(value)) AS size
    FROM cursorDiskKV WHERE key > 'bubbleId:' AND key < 'bubbleId;' GROUP BY id HAVING id != ''"""
_CHAT_TOTALS = """
    SELECT substr(key, 14) AS id, rowid, coalesce(octet_length(value), 0) AS size
    FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'"""
_BUBBLE_TIMES = """
    SELECT key, CASE WHEN json_valid(CAST(value AS TEXT)) THEN
        coalesce(CAST(value AS TEXT) ->> 'createdAt', CAST(value AS TEXT) ->> 'timestamp') END AS time
    FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';' ORDER BY rowid
"""


def _value(store: apsw.Connection, key: str, table: str = "cursorDiskKV") -> Record:
    row = first_row(store, f"SELECT CAST(value AS BLOB) AS value FROM {table} WHERE key = ?", key)
    return decoded(row.get("value"))


def _about(store: apsw.Connection, chat: str) -> Record:
    about = _value(store, f"composerData:{chat}")
    if has_table(store, "composerHeaders", "composerId", "value"):
        for row in rows(store, "SELECT * FROM composerHeaders WHERE composerId = ?", chat):
            header = decoded(row["value"]) | {"isSubagent": row.get("isSubagent")}
            about |= {name: value for name, value in header.items() if value}
    return about


def _bubbles(store: apsw.Connection, chat: str, about: Record) -> Iterator[Record]:
    """Yield messages in the chat's own order if it lists all, else by time: a saved row moves."""
    yield from mappings(about.get("conversation"))  # where early versions kept them
    prefix = f"bubbleId:{chat}"
    times = {row["key"]: parse_time(row["time"]) for row in rows(store, _BUBBLE_TIMES, prefix)}
    listed = mappings(about.get("fullConversationHeadersOnly"))
    places = {f"{prefix}:{header.get('bubbleId')}": place for place, header in enumerate(listed)}
    keys = sorted(times, key=lambda key: places.get(key, len(places)))
    shown = set()
    if times.keys() - places.keys():
        by_time = iter(sorted((time, place, key) for place, key in enumerate(keys) if (time := times[key])))
        keys = [next(by_time)[2] if times[key] else key for key in keys]
        shown = {_content(_value(store, key)) for key in places}
    for key in keys:
        bubble = _value(store, key)
        if key in places or _content(bubble) not in shown:  # else a copy that the chat no longer lists
            yield bubble


def _content(bubble: Record) -> str:
    return fingerprint(
        f"{bubble.get('type')} {mapping(bubble.get('toolFormerData')).get('toolCallId')} {_text(bubble)}"
    )


def _rich_text(node: Record, depth: int = 0) -> str:
    """Return the words of a Lexical editor's tree."""
    if node.get("type") == "linebreak":
        return "\n"
    children = mappings(node.get("children")) if depth < 100 else []
    separator = "\n" if node.get("type") in ("root", "list") else ""
    return string(node.get("text")) or separator.join(_rich_text(child, depth + 1) for child in children)


def _text(bubble: Record) -> str:
    if text := string(bubble.get("text")) or string(bubble.get("rawText")):
        return text
    tree = decoded(bubble.get("richText"))
    return _rich_text({"type": "root", **mapping(tree.get("root", tree))})


def _call(calls: Calls, key: str, call: Record, time: datetime | None) -> Iterator[Said]:
    arguments = decoded(call.get("params")) | decoded(call.get("rawArgs"))
    yield from calls.start(key, call["name"], arguments, time)
    result = decoded(call.get("result"))
    output = first_string(result, ("output", "stderr")) or string(call.get("result"))
    states = (call.get("status"), call.get("userDecision"), mapping(call.get("additionalData")).get("status"))
    if "rejected" in states or "cancelled" in states or result.get("rejected") is True:
        yield from calls.refuse(key)
    elif "error" in states or "failed" in states or result.get("exitCode") or result.get("exitCodeV2"):
        error = decoded(call.get("error")).get("clientVisibleErrorMessage") or call.get("error")
        yield from calls.finish(key, string(error) or output)
    else:
        yield from calls.finish(key, None, output, result)


def _turns(bubbles: Iterator[Record], session: Session, about: Record) -> Iterator[Said]:
    speakers = sides(about.get("isSubagent"))
    unfinished = about.get("generatingBubbleIds") if about.get("status") == "generating" else None
    # Text names a message, as an edited one keeps its id and the chat's transcript file has no ids.
    calls, occurrences = Calls(session), Occurrences()
    for bubble in bubbles:
        if bubble.get("type") not in (_USER, _ASSISTANT):
            session.skipped[UNKNOWN_RECORD if bubble else "message that is not a JSON object"] += 1
            continue
        if isinstance(unfinished, list) and bubble.get("bubbleId", "") in unfinished:
            continue
        time = parse_time(bubble.get("createdAt")) or parse_time(bubble.get("timestamp"))
        session.started = session.started or time
        session.cwd = session.cwd or string(bubble.get("workspaceProjectDir"))
        session.model = session.model or string(mapping(bubble.get("modelInfo")).get("modelName"))
        speaker = speakers[bubble["type"] == _ASSISTANT]
        text = without_injected(_text(bubble)) if bubble["type"] == _USER else _text(bubble)
        if text and not bubble.get("isThought"):
            key = occurrences.key(speaker, text.strip())
            yield Said("client" if bubble.get("isSimulatedMsg") else speaker, text, key, time)
        call = mapping(bubble.get("toolFormerData"))
        if string(call.get("name")) and call.get("status") not in ("loading", "pending", "running"):
            yield from _call(calls, occurrences.key(call.get("toolCallId"), call["name"]), call, time)


@lru_cache(maxsize=1)
def _folders_by_chat(user: Path, _modified: float) -> dict[str, str]:
    """Map chats to folders from each workspace's store, for versions whose chats name none."""
    folders: dict[str, str] = {}
    for workspace in user.glob("workspaceStorage/*/workspace.json"):
        with suppress(OSError, MemkitError), read_only(str(workspace.with_name("state.vscdb"))) as store:
            folder = uri_path(string(decoded(workspace.read_bytes()).get("folder")))
            chats = _value(store, "composer.composerData", "ItemTable").get("allComposers")
            folders |= {string(chat.get("composerId")): folder for chat in mappings(chats)}
    return folders


def _read(log: Log, session: Session) -> Iterator[Said]:
    with read_only(log.path) as store:
        about = _about(store, log.key)
        session.id, session.title = log.key, string(about.get("name"))
        session.started = parse_time(about.get("createdAt"))
        session.parent = string(mapping(about.get("subagentInfo")).get("parentComposerId"))
        session.cwd = string(mapping(mapping(about.get("workspaceIdentifier")).get("uri")).get("fsPath"))
        if not session.cwd:
            session.cwd = _folders_by_chat(Path(log.path).parent.parent, log.modified).get(log.key, "")
        yield from _turns(_bubbles(store, log.key, about), session, about)
    session.started = session.started or parse_time(log.modified)


def _logs(source: str, path: str) -> list[Log]:
    with read_only(path) as store:
        sessions = list(rows(store, _BUBBLE_TOTALS))
        with_bubbles = {row["id"] for row in sessions}
        for row in list(rows(store, _CHAT_TOTALS)):
            if row["id"] in with_bubbles or _value(store, f"composerData:{row['id']}").get("conversation"):
                sessions.append(row)
    return store_logs(source, path, sessions)


def _homes() -> list[Path]:
    user = user_folder("Cursor")
    return [user / "globalStorage" / "state.vscdb", *user.glob("workspaceStorage/*/state.vscdb")]


def editor_has(chat: str) -> bool:
    """Whether the chat is one of the editor's on this machine."""
    path = user_folder("Cursor") / "globalStorage" / "state.vscdb"
    if path.is_file():
        with suppress(OSError, MemkitError), read_only(str(path)) as store:
            query = "SELECT 1 AS found FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"
            return bool(first_row(store, query, f"bubbleId:{chat}"))
    return False


def _recognises(path: str, head: bytes) -> bool:
    return not path.endswith(".backup") and is_store_with(path, head, "cursorDiskKV")


SOURCE = Source("cursor", "Cursor", _homes, _recognises, _read, _logs)
