"""The MCP tools: through the official client once, and otherwise by the calls that the server makes."""

import json
import re
import subprocess
import sys

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import ClientSession, StdioServerParameters, stdio_client, types

from indexer.code import grammars
from indexer.errors import MemkitError
from indexer.text.tokens import tokens_in
from memkit.agents.mcp.reading import READ_TOKENS, split_text
from memkit.agents.mcp.server import Memory, agent_name
from memkit.machine import pauses
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from tests.kit import events as e
from tests.kit.support import configure


@pytest.fixture
def workspace(home):
    return e.add_session(home, "old", ["what about the pool?", e.POOL, "thanks", "Any time."])


@pytest.fixture
def call():
    memory = Memory()
    return lambda tool, agent="codex", cwd=e.SHOP, **arguments: memory.call(tool, arguments, agent, cwd)


def ref_in(text):
    return re.search(r"\[(.+?)\]", text)[1]


def test_the_official_client_in_an_editor_that_names_its_project_as_a_root(home, workspace):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=f"file://{e.SHOP}")])

    async def session():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "memkit", "mcp"], env={"HOME": str(home)}
        )
        async with (
            stdio_client(server) as streams,
            ClientSession(*streams, list_roots_callback=roots) as client,
        ):
            assert "check against the code" in (await client.initialize()).instructions
            tools = (await client.list_tools()).tools
            read_only = {tool.name for tool in tools if tool.annotations.read_only_hint}
            assert read_only - {"code"} == {"search", "read", "related"}
            assert e.POOL in (await client.call_tool("search", {"query": "pgbouncer"})).content[0].text
            missing = await client.call_tool("read", {"ref": "nothing"})
            assert missing.is_error and "Call search" in missing.content[0].text

    anyio.run(session)


def test_piped_requests_are_all_answered_and_the_tool_list_is_short(memkit, workspace):
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "pi", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "Use tabs."}}},
    ]
    lines = "not json\n" + "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    done = subprocess.run(
        memkit.command("mcp", "--project", "shop"), input=lines, capture_output=True, text=True
    )
    replies = {reply.get("id"): reply for reply in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0 and len(json.dumps(replies[2])) < 3000
    assert "for project shop" in replies[3]["result"]["content"][0]["text"]
    assert "note by agent pi" in e.told(e.start())


def test_code_is_offered_only_with_its_extra(monkeypatch):
    monkeypatch.setattr(grammars, "are_installed", lambda: False)
    assert list(Memory().tools) == ["search", "read", "related", "remember", "learn", "handoff", "task"]


def test_a_hit_opens_with_its_neighbours(workspace, call):
    text = call("read", ref=f"[{ref_in(call('search', query='pgbouncer'))}]")
    assert text.index("[User") < text.index(e.POOL) < text.index("thanks") and "Any time" not in text


def test_a_default_search_is_short_in_any_script(home, call):
    for number in range(7):
        e.claude_log(home / "logs", f"s{number}", [f"缓存目录{number}" * 30, "清理缓存目录 and more. " * 90])
    e.add_log(home, home / "logs")
    text = call("search", query="缓存目录")
    assert text.count("claude-code") == 5 and tokens_in(text) < 600


def test_a_long_page_comes_in_parts(home, call):
    e.add_session(home, "long", [f"word{number} " + "filler text " * 90 for number in range(30)])
    ref = ref_in(call("search", query="word7")).partition("#")[0]
    count = int(re.search(r"Part 1 of (\d+); call read with part=2", call("read", ref=ref, part=1))[1])
    parts = [call("read", ref=ref, part=str(part)) for part in range(1, count + 1)]
    assert max(map(tokens_in, parts)) <= READ_TOKENS
    assert all(f"word{number} " in "".join(parts) for number in range(30))
    assert "word15 " in call("read", ref=ref_in(call("search", query="word15")), around=12)
    with pytest.raises(MemkitError, match=f"from 1 to {count}"):
        call("read", ref=ref, part=99)


@given(st.text(st.sampled_from("a \n[汉🧪"), max_size=200), st.integers(8, 40))
def test_parts_lose_nothing(text, size):
    parts = split_text(text, size)
    assert "".join(parts) == text and all(len(part.encode()) <= size for part in parts)


def test_nothing_out_of_scope_can_be_reached_by_ref(home, workspace, call):
    theirs = remember(workspace, "Salaries live in pay/bands.py.", project="payroll")
    (workspace.root / "Diary.md").write_text("Salaries worry me. See pay/bands.py and [[Ours]].")
    (workspace.root / "notes/Ours.md").write_text("---\ntype: project\nproject: shop\n---\nSee [[Diary]].")
    assert call("search", query="salaries").startswith("Nothing found")
    for ref in (
        theirs.ref,
        theirs.path,
        "Diary.md",
        str(workspace.root / "Diary.md"),
        "../.config/x",
        "pay/bands.py",
    ):
        for tool in ("read", "related"):
            with pytest.raises(MemkitError, match="No page of this project"):
                call(tool, ref=ref)
    assert "Diary.md" not in call("related", ref="Ours")
    with pytest.raises(MemkitError, match="No page of this project"):
        call("remember", text="No longer.", supersedes=theirs.ref)
    assert "Salaries" in call("related", cwd="/work/payroll", ref="pay/bands.py")


def test_the_next_call_sees_a_deleted_index_new_pages_and_new_settings(home, workspace, call):
    assert e.POOL in call("search", query="pgbouncer")
    workspace.index.discard()
    page = next(workspace.root.glob("sessions/**/*.md"))
    page.write_text(page.read_text().replace("pgbouncer", "haproxy"))
    assert "haproxy" in call("search", query="haproxy")
    configure('[[bind]]\nwiki = "~/client"\nprojects = ["shop"]')
    call("remember", text="The client owns this.")
    assert list(home.glob("client/notes/*.md"))
    configure('capture.exclude_projects = ["shop"]')
    with pytest.raises(MemkitError, match="out of memory"):
        call("search", query="haproxy")


def test_a_phrase_that_is_nowhere_is_searched_by_its_words_with_a_notice(workspace, call):
    notice, hit, *_ = call("search", query='"sockets of pgbouncer"').splitlines()
    assert notice.startswith('No page has the phrase "sockets of pgbouncer"')
    assert ref_in(hit) == ref_in(call("search", query="pgbouncer"))
    assert "No page has" not in call("search", query='"idle sockets"')


def test_a_retraction_is_shown_with_the_words(workspace, call):
    ref = ref_in(call("search", query="pgbouncer"))
    retract(workspace, ref, "It is forty.")
    assert "RETRACTED: It is forty." in call("search", query="idle sockets")
    assert f"{e.POOL}\nRETRACTED: It is forty." in call("read", ref=ref)


def test_an_agents_note_is_labelled_and_can_be_held_back(home, call):
    ref = ref_in(call("remember", text="Invoices are numbered by year."))
    assert "project note by agent codex" in call("search", query="invoices")
    assert call("search", query="invoices", cwd="/work/payroll").startswith("Nothing found")
    assert call("remember", text="Invoices are numbered by year.").startswith("Not saved again")
    configure("trust.hold_agent_notes = true")
    assert call("search", query="invoices").startswith("Nothing found")
    with pytest.raises(MemkitError):
        call("read", ref=ref)


def test_nothing_is_written_in_a_pause(workspace, call):
    pauses.pause()
    assert e.POOL in call("search", query="pgbouncer")
    with pytest.raises(MemkitError, match="Nothing was saved"):
        call("remember", text="Use tabs.")


def test_a_handoff_is_claimed_once(workspace, call):
    ref = ref_in(call("handoff", action="new", text="Finish refunds", tried="Polling", next="Add retries"))
    assert ref in call("handoff", action="list") and "Polling" in call("read", ref=ref)
    assert call("handoff", action="list", cwd="/work/payroll") == "No handoff is open."
    assert "by pi" in call("handoff", "pi", action="claim", id=ref)
    with pytest.raises(MemkitError, match="already claimed by pi"):
        call("handoff", action="claim", id=ref)
    call("handoff", "pi", action="done", id=ref)
    assert call("handoff", action="list") == "No handoff is open."


def test_closing_a_task_readies_the_next(call):
    first = ref_in(call("task", action="add", text="Index the orders", priority=0))
    second = ref_in(call("task", action="add", text="Drop the table", blocked_by=[first]))
    assert second not in call("task", action="ready") and f"waits for {first}" in call("task", action="list")
    call("task", action="claim", id=first)
    call("task", action="close", id=first, text="Done in one migration.")
    assert call("task", action="ready") == f"[{second}] Drop the table (open, P2)"


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("find", {}, "Call one of: search"),
        ("search", {}, "`query` is missing"),
        ("search", {"q": "x"}, "Call search with: query"),
        ("search", {"query": "x", "limit": "many"}, "a whole number"),
        ("search", {"query": ["x"]}, "must be text"),
        ("task", {"action": "finish"}, "one of: ready"),
        ("task", {"action": "claim"}, "with action list"),
        ("search", {"query": "x"}, "no memory yet"),
    ],
)
def test_an_error_says_what_to_try(call, tool, arguments, advice):
    with pytest.raises(MemkitError, match=advice):
        call(tool, **arguments)


def test_clients_go_by_memkits_names_for_them():
    names = ("codex-mcp-client", "gemini-cli-mcp-client", "Visual Studio Code", "pixel", "")
    assert list(map(agent_name, names)) == ["codex", "gemini", "visual-studio-code", "pixel", "mcp"]


def test_the_type_note_means_every_kind_of_note(workspace, call):
    note = remember(workspace, "We run pgbouncer in staging", note_type="decision")
    text = call("search", query="pgbouncer", type="note")
    assert note.ref in text and e.POOL not in text


def call_in_the_2026_revision(home, roots, tool, **arguments):
    """The reply to one call from the home folder. Asked for its roots, the client names these, or none."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
    }
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "memkit", "mcp"], cwd=home, **pipes) as server:

        def ask(number, **more):
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params | more}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        question = ask(1)
        [(key, asked)] = question["inputRequests"].items()
        assert asked["method"] == "roots/list"
        answers = {key: {"roots": [{"uri": f"file://{root}"} for root in roots]}} if roots else {}
        return ask(2, inputResponses=answers, requestState=question["requestState"])["content"][0]["text"]


def test_a_client_of_the_2026_revision_is_asked_for_its_project(home, workspace):
    assert e.POOL in call_in_the_2026_revision(home, [e.SHOP], "search", query="pgbouncer")


@pytest.mark.parametrize(
    ("roots", "cause"), [([e.SHOP, "/work/merger"], "out of memory"), ([], "which project is open")]
)
def test_nothing_is_saved_from_an_excluded_root_or_an_unnamed_one(home, workspace, roots, cause):
    configure('capture.exclude_projects = ["merger"]')
    assert cause in call_in_the_2026_revision(home, roots, "remember", text="It closes in May.", type="user")
    assert not list(workspace.root.glob("notes/**/*.md"))


def test_with_exclusions_a_client_without_a_project_saves_only_what_is_about_the_user(home, workspace, call):
    configure('capture.exclude_projects = ["merger"]')
    with pytest.raises(MemkitError, match="--project NAME"):
        call("remember", cwd=str(home), text="The deal closes in May.", type="reference")
    assert "Saved" in call("remember", cwd=str(home), text="Works in Lisbon.", type="user")
