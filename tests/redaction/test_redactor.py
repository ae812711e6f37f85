"""Private text, a user's own patterns, and whole pages."""

from random import Random

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from indexer.errors import MemkitError
from indexer.syntax.turns import Turn, join_blocks, parse_turns, render_turn
from memkit.redaction import Finding, Redactor
from tests.kit.fake_secrets import KINDS, fake

redactor = Redactor()
PRIVATE = "‹redacted:private›"
HEADER = (
    f"---\nid: 0a1b2c3d\nsession: 1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed\ncommit: {'3f9a1c0d' * 5}\n---\n\n"
)
FAKES = [fake(kind, Random(4)) for kind in KINDS]
PIECES = [
    *"\n\r\x1b\ud83d é\\`\"'<[](#%$&~^:=;@",
    *[
        "password",
        "PASSWORD=",
        "token: ",
        "--token ",
        "a://b:",
        "Bearer ",
        "curl -u a:",
        " is ",
        "Cookie: a=",
    ],
    *[
        "hunter2",
        "string",
        "${A}",
        "$A",
        "&#13;",
        "<private>",
        "</private>",
        "```\n",
        "[[",
        "](",
        "%%",
        "<b>",
    ],
]
texts = st.lists(
    st.sampled_from(PIECES) | st.sampled_from(PIECES[20:]) | st.sampled_from([f.text for f in FAKES[::9]]),
    max_size=10,
).map("".join)


def page(*said):
    turns = [Turn(f"{n}fa9c1d2", speaker, text, tool="Bash") for n, (speaker, text) in enumerate(said)]
    return HEADER + join_blocks([render_turn(turn) for turn in turns])


def turns_of(text):
    return [(turn.id, turn.text) for turn in parse_turns(text, len(HEADER))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>x\ny</private> b", "a {} b"),
        ("a <PRIVATE>x</Private> b <private>y</private>", "a {} b {}"),
        ("a <private>x<private>y</private>z</private> b", "a {} b"),
        ("a <private>x<private>y</private>z\n\nb", "a {}"),
        ("a `<private>x</private>` b", "a `{}` b"),
        ("`a`<private>`x`</private> b", "`a`{} b"),
        ("<private>ends with `</private>`, x</private> b", "{} b"),
        ("use `<private>` so: <private>x</private> b", "use `<private>` so: {} b"),
        ("use `<private>` and `</private>` tags", "use `<private>` and `</private>` tags"),
        ("run `grep <private> log` now", "run `grep <private> log` now"),
        ("a </private> b", "a </private> b"),
    ],
)
def test_private_text_is_dropped(text, expected):
    assert redactor.redact(text) == expected.replace("{}", PRIVATE)
    assert redactor.findings(text) == []


def test_findings_count_characters_and_lines():
    assert redactor.findings("é😀\ud83d\nPASSWORD=hünter2\n\n--token abc123") == [
        Finding("secret", 2, 13, 20),
        Finding("secret", 4, 30, 36),
    ]


def test_a_mark_is_plain_text_in_markdown_and_yaml():
    mark = redactor.redact(fake("npm", Random(1)).text)
    assert yaml.safe_load(f"title: {mark} x") == {"title": f"{mark} x"}
    for text in (f"{mark}(x)", f"{mark}: x"):
        assert MarkdownIt().render(text) == f"<p>{text}</p>\n"


def test_own_patterns_and_exceptions():
    own = Redactor([r"ACME#\d+", r"pin (?P<secret>\d+)", "z*"], allow=["^hunter2$", "#0$"])
    text = "ACME#12 ACME#0 pin 34 PASSWORD=hunter2 PASSWORD=hunter3"
    assert own.redact(text) == (
        "‹redacted:custom› ACME#0 pin ‹redacted:custom› PASSWORD=hunter2 PASSWORD=‹redacted:secret›"
    )
    assert own.redact("ACME\\#12 \ud83d") == "‹redacted:custom› \ud83d"


@pytest.mark.parametrize("setting", ["patterns", "allow"])
@pytest.mark.parametrize("pattern", ["(", "(?<=a)b", "a\n("])
def test_a_bad_pattern_is_one_line_that_names_the_setting(setting, pattern, capfd):
    with pytest.raises(MemkitError, match=f"redact.{setting}") as raised:
        Redactor(**{setting: [pattern]})
    assert "\n" not in str(raised.value) and capfd.readouterr().err == ""


@settings(max_examples=400)
@given(texts, st.sampled_from([redactor, Redactor(["[a-e]+"]), Redactor([r"\S+"])]))
def test_redacting_again_changes_nothing(text, any_redactor):
    redacted = any_redactor.redact(text)
    assert any_redactor.redact(redacted) is redacted
    assert any_redactor.findings(redacted) == []


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(["user", "tool"]), texts), max_size=3))
def test_a_page_of_redacted_turns_has_no_findings(said):
    assert redactor.findings(page(*((speaker, redactor.redact(text)) for speaker, text in said))) == []


@pytest.mark.parametrize("speaker", ["user", "tool"])
def test_secrets_are_found_on_a_page_and_its_turns_survive(speaker):
    for secret in FAKES:
        redacted = redactor.redact(page((speaker, f"run\n{secret.text}"), ("agent", "Done.")))
        assert not secret.survives_in(redacted.replace("\\", "")), secret.kind
        assert turns_of(redacted)[1:] == [("1fa9c1d2", "Done.")]


def test_an_unclosed_tag_on_a_page_ends_with_its_turn():
    text = page(("user", "a <private>x"), ("tool", "ls <private>y"), ("agent", "Done."))
    assert [text for _, text in turns_of(redactor.redact(text))] == [f"a {PRIVATE}", f"ls {PRIVATE}", "Done."]


def test_own_patterns_leave_the_ids_of_a_page():
    text = page(("user", "a 0123abcd"), ("tool", "ls"))
    assert Redactor(["[0-9a-f]{8}"]).redact(text) == text.replace("0123abcd", "‹redacted:custom›")
