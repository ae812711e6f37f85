"""A small session in each source's format, in the place where its agent keeps it.

A builder takes a home folder and what the user and the agent say by turns, and returns the log's path.
Called again with more to say, it leaves the log as its agent would after the session went on.
"""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import zstandard

from memkit.sources.registry import find_logs
from tests.kit.support import claude_log
from tests.sources.reading import read_log

SESSION = "5e551011-0000-4000-8000-00000000abcd"
CWD = "/work/shop"
START = datetime(2026, 3, 4, 10, tzinfo=UTC)


def iso(minute):
    return (START + timedelta(minutes=minute)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def millis(minute):
    return int(START.timestamp() + 60 * minute) * 1000


def by_turns(texts):
    return [(minute, "assistant" if minute % 2 else "user", text) for minute, text in enumerate(texts)]


def parts(text):
    return [{"type": "text", "text": text}]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def as_lines(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def write_store(path, schema, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as store, store:
        store.executescript(schema.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
        for table, rows in tables.items():
            for row in rows:
                values = [json.dumps(v) if isinstance(v, dict | list) else v for v in row]
                store.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    return path


def read_all(path):
    """Each session under `path`, with its turns."""
    return [read_log(log) for log in find_logs([path]).logs]


def claude_code(home, texts):
    return claude_log(home / ".claude/projects/-work-shop", SESSION, texts)


def codex(home, texts):
    records = [{"timestamp": iso(0), "type": "session_meta", "payload": {"id": SESSION, "cwd": CWD}}]
    for minute, role, text in by_turns(texts):
        content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
        item = {"type": "message", "role": role, "content": content}
        event = {"type": "user_message" if role == "user" else "agent_message", "message": text}
        records.append({"timestamp": iso(minute), "type": "response_item", "payload": item})
        records.append({"timestamp": iso(minute), "type": "event_msg", "payload": event})
    name = f"rollout-2026-03-04T10-00-00-{SESSION}.jsonl"
    return write(home / ".codex/sessions/2026/03/04" / name, as_lines(records))


def gemini(home, texts):
    records = [{"sessionId": SESSION, "projectHash": "0" * 64, "startTime": iso(0), "kind": "main"}]
    for minute, role, text in by_turns(texts):
        kind = "user" if role == "user" else "gemini"
        records.append({"id": f"m{minute}", "timestamp": iso(minute), "type": kind, "content": text})
    return write(home / ".gemini/tmp/shop/chats/session-2026-03-04T10-00-5e551011.jsonl", as_lines(records))


def opencode(home, texts, store="opencode/opencode.db"):
    schema = """
        CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
    """
    messages, pieces = [], []
    for minute, role, text in by_turns(texts):
        at = millis(minute)
        details = {"role": role, "time": {"created": at, "completed": at}}
        messages.append((f"msg_{minute}", SESSION, at, at, details))
        pieces.append((f"prt_{minute}", f"msg_{minute}", SESSION, at, at, parts(text)[0]))
    session = (SESSION, None, CWD, "Shop", millis(0), millis(len(texts)))
    path = home / ".local/share" / store
    return write_store(path, schema, session=[session], message=messages, part=pieces)


def pi(home, texts):
    records = [{"type": "session", "version": 3, "id": SESSION, "timestamp": iso(0), "cwd": CWD}]
    for minute, role, text in by_turns(texts):
        message = {"role": role, "content": parts(text), "timestamp": millis(minute)}
        records.append({"type": "message", "id": f"e{minute}", "timestamp": iso(minute), "message": message})
    return write(home / f".pi/agent/sessions/--work-shop--/2026-03-04_{SESSION}.jsonl", as_lines(records))


def copilot(home, texts, more=(), **start):
    """`more` are further events: type, data and any other fields."""
    events = [
        ("session.start", {"sessionId": SESSION, "startTime": iso(0), "context": {"cwd": CWD}, **start})
    ]
    events += [(f"{role}.message", {"content": text}) for _, role, text in by_turns(texts)]
    records = (
        {"type": kind, "data": data, "id": f"e{number}", "timestamp": iso(number), **dict(rest)}
        for number, (kind, data, *rest) in enumerate([*events, *more])
    )
    return write(home / ".copilot/session-state" / SESSION / "events.jsonl", as_lines(records))


def qwen(home, texts, more=()):
    """`more` are further records, each with its type and parts."""
    said = [{"type": role, "parts": [{"text": text}]} for _, role, text in by_turns(texts)]
    records = []
    for number, record in enumerate(map(dict, [*said, *more])):
        message = {"role": "model" if record["type"] == "assistant" else "user", "parts": record.pop("parts")}
        place = {
            "uuid": f"u{number}",
            "parentUuid": f"u{number - 1}" if number else None,
            "sessionId": SESSION,
        }
        records.append({**place, "timestamp": iso(number), "cwd": CWD, "message": message, **record})
    return write(home / f".qwen/projects/-work-shop/chats/{SESSION}.jsonl", as_lines(records))


def cursor_user_folder(home):
    return user_folder(home, "Cursor")


def user_folder(home, editor="Code"):
    base = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(sys.platform, ".config")
    return home / base / editor / "User"


def cursor_store(home, values):
    schema = "CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
    path = cursor_user_folder(home) / "globalStorage/state.vscdb"
    return write_store(path, schema, cursorDiskKV=values.items())


def cursor(home, texts):
    values = {f"composerData:{SESSION}": {"name": "Shop", "createdAt": millis(0)}}
    for minute, _, text in by_turns(texts):
        bubble = {"type": 1 + minute % 2, "text": text, "createdAt": iso(minute), "workspaceProjectDir": CWD}
        values[f"bubbleId:{SESSION}:{99 - minute}"] = bubble
    return cursor_store(home, values)


def cursor_cli(home, texts):
    records = []
    for _, role, text in by_turns(texts):
        wrapped = f"<user_query>\n{text}\n</user_query>" if role == "user" else text
        records.append({"role": role, "message": {"content": parts(wrapped)}})
    folder = home / ".cursor/projects/work-shop/agent-transcripts" / SESSION
    return write(folder / f"{SESSION}.jsonl", as_lines(records))


def antigravity(home, texts, steps=(), name="transcript.jsonl"):
    records = []
    for minute, role, text in by_turns(texts):
        request = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>tabs</ADDITIONAL_METADATA>"
        asked = {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": request}
        answered = {"source": "MODEL", "type": "PLANNER_RESPONSE", "content": text}
        records.append({"created_at": iso(minute), **(asked if role == "user" else answered)})
    folder = home / ".gemini/antigravity-cli/brain" / SESSION / ".system_generated/logs"
    return write(folder / name, as_lines([*records, *steps]))


def deepseek(home, texts, events=(), name="session.jsonl.zstd", **header):
    records = [{"type": "session", "id": SESSION, "createdAt": millis(0), "cwd": CWD, **header}]
    for minute, role, text in by_turns(texts):
        message = {"role": role, "content": parts(text), "source": {"kind": role}}
        data = message if role == "user" else {"message": message}
        records.append({"type": f"{role}/message", "time": millis(minute), "data": data})
    frames = (zstandard.compress(as_lines([record]).encode()) for record in [*records, *events])
    return write(home / ".dsh/sessions/--work-shop--" / SESSION / name, b"".join(frames))


def grok_update(minute, kind, meta=None, **fields):
    update = {"sessionUpdate": kind, **fields}
    return {"timestamp": millis(minute) // 1000, "params": {"update": update, "_meta": meta or {}}}


def grok(home, texts, updates=(), **summary):
    records = [
        grok_update(
            minute,
            "user_message_chunk" if role == "user" else "agent_message_chunk",
            {"promptId": f"p{minute // 2}"},
            content=parts(chunk)[0],
        )
        for minute, role, text in by_turns(texts)
        for chunk in (text[:-1], text[-1:])
    ]
    folder = home / ".grok/sessions/%2Fwork%2Fshop" / SESSION
    write(folder / "summary.json", json.dumps({"info": {"id": SESSION, "cwd": CWD}, **summary}))
    return write(folder / "updates.jsonl", as_lines([*records, *updates]))


def hermes(home, texts, rows=()):
    """`rows` are further messages: role, content, tool_call_id, tool_calls, timestamp."""
    schema = """
        CREATE TABLE sessions (id PRIMARY KEY, source, started_at, cwd, title, parent_session_id);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY, session_id, role, content, tool_call_id, tool_calls, timestamp REAL);
    """
    said = [(role, text, None, None, millis(minute) / 1000) for minute, role, text in by_turns(texts)]
    messages = [(number, SESSION, *row) for number, row in enumerate([*said, *rows])]
    session = (SESSION, "cli", millis(0) / 1000, CWD, "Shop", None)
    return write_store(home / ".hermes/state.db", schema, sessions=[session], messages=messages)


def vscode_request(number, text, response=(), **more):
    asked = {"requestId": f"request_{number}", "timestamp": millis(number), "message": {"text": text}}
    return {**asked, "response": list(response), "modelState": {"value": 1}, **more}


def vscode(home, texts, changes=()):
    records = [{"kind": 0, "v": {"version": 3, "creationDate": millis(0), "sessionId": SESSION}}]
    for minute, role, text in by_turns(texts):
        if role == "user":
            records.append({"kind": 2, "k": ["requests"], "v": [vscode_request(minute, text)]})
        else:
            records.append({"kind": 2, "k": ["requests", minute // 2, "response"], "v": [{"value": text}]})
    window = user_folder(home) / "workspaceStorage/0a1b"
    write(window / "workspace.json", json.dumps({"folder": f"file://{CWD}"}))
    return write(window / "chatSessions" / f"{SESSION}.jsonl", as_lines([*records, *changes]))


def cline(home, texts, more=(), name=SESSION, **header):
    wrapped = [
        text if n % 2 else f'<user_input mode="act">{text}</user_input>' for n, text in enumerate(texts)
    ]
    said = [*({"role": role, "content": parts(text)} for _, role, text in by_turns(wrapped)), *more]
    messages = [{"id": f"m{minute}", **message, "ts": millis(minute)} for minute, message in enumerate(said)]
    saved = {"version": 1, "updated_at": iso(9), "agent": "lead", "sessionId": SESSION, **header}
    folder = home / ".cline/data/sessions" / SESSION
    write(folder / f"{SESSION}.json", json.dumps({"session_id": SESSION, "started_at": iso(0), "cwd": CWD}))
    return write(folder / f"{name}.messages.json", json.dumps({**saved, "messages": messages}, indent=2))


def extension_task(home, extension, shown):
    """`shown` are messages: type, kind, text and any other fields."""
    messages = [
        {
            "ts": millis(minute),
            "type": how,
            how: kind,
            "text": text if isinstance(text, str) else json.dumps(text),
            **dict(rest),
        }
        for minute, (how, kind, text, *rest) in enumerate(shown)
    ]
    folder = user_folder(home) / "globalStorage" / extension / "tasks" / SESSION
    return write(folder / "ui_messages.json", json.dumps(messages))


def roo(home, texts):
    shown = [("say", "user_feedback" if n and not n % 2 else "text", text) for n, text in enumerate(texts)]
    return extension_task(home, "rooveterinaryinc.roo-cline", shown)


def kilo(home, texts):
    return opencode(home, texts, "kilo/kilo.db")


def goose(home, texts, rows=(), key=SESSION, kind="user", name="Shop"):
    """`rows` are further messages: role, content, minute, metadata."""
    schema = """
        CREATE TABLE sessions (id PRIMARY KEY, name, session_type, working_dir, created_at);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY, session_id, role, content_json, created_timestamp, metadata_json);
    """
    said = [*((role, parts(text), minute, None) for minute, role, text in by_turns(texts)), *rows]
    messages = [
        (number, key, role, content, millis(minute) // 1000, marks)
        for number, (role, content, minute, marks) in enumerate(said)
    ]
    data = "AppData/Roaming/Block/goose/data" if sys.platform == "win32" else ".local/share/goose"
    session = (key, name, kind, CWD, "2026-03-04 10:00:00")
    return write_store(home / data / "sessions/sessions.db", schema, sessions=[session], messages=messages)


def aider_prompt(text):
    return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))


def aider(home, texts, more=""):
    log = "\n# aider chat started at 2026-03-04 10:00:00\n\n> Model: gpt-4o with diff edit format  \n"
    for _, role, text in by_turns(texts):
        log += aider_prompt(text) if role == "user" else f"\n{text}\n\n> Tokens: 9 sent, 9 received.  \n"
    return write(home / "shop/.aider.chat.history.md", log + more)


def second_mind(home, texts):
    messages = [{"role": role, "content": text} for _, role, text in by_turns(texts)]
    about = {"conversation_id": SESSION, "title": "Shop", "created_at": "2026-03-04 10:00:00.000000"}
    return write(home / "exports/second_mind_export.json", json.dumps([{**about, "messages": messages}]))


def session_export(home, texts, source="claude_code"):
    header = f'source: {source}\nsession_id: "{SESSION}"\ntitle: "Shop"\ndate: "2026-03-04"\n'
    header += f'message_count: {len(texts)}\nproject_directory: "{CWD}"\n'
    turns = (f"## {role.title()} [10:{minute:02}]\n\n{text}\n" for minute, role, text in by_turns(texts))
    return write(home / "exports/20260304_shop.md", f"---\n{header}---\n\n# Shop\n\n" + "\n".join(turns))


def specstory(home, texts, about=f"cursor Session {SESSION}"):
    head = f"<!-- Generated by SpecStory, Markdown v2.1.0 -->\n\n<!-- {about} (2026-03-04 10:00Z) -->\n\n"
    names = {"user": "User", "assistant": "Agent"}
    turns = (
        f"_**{names[role]} (2026-03-04 10:{n:02}Z)**_\n\n{text}\n\n---\n\n"
        for n, role, text in by_turns(texts)
    )
    return write(home / "shop/.specstory/history/2026-03-04_10-00Z-shop.md", head + "".join(turns))


def plain(home, texts):
    records = (
        {"agent": "aider", "session": SESSION, "role": role, "text": text, "time": iso(minute), "cwd": CWD}
        for minute, role, text in by_turns(texts)
    )
    return write(home / "exports/aider.jsonl", as_lines(records))


SAMPLES = {
    "aider": aider,
    "antigravity": antigravity,
    "claude-code": claude_code,
    "cline": cline,
    "codex": codex,
    "copilot": copilot,
    "cursor": cursor,
    "cursor-cli": cursor_cli,
    "deepseek": deepseek,
    "gemini": gemini,
    "goose": goose,
    "grok": grok,
    "hermes": hermes,
    "kilo": kilo,
    "opencode": opencode,
    "pi": pi,
    "plain": plain,
    "qwen": qwen,
    "roo": roo,
    "second-mind": second_mind,
    "session-export": session_export,
    "specstory": specstory,
    "vscode": vscode,
}
