"""What an agent asked in a dialog and what the user answered, in the shapes in which clients log them."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from indexer.syntax.turns import ANSWER
from memkit.sources.model import Said
from memkit.sources.shapes import Record, first_string, mapping, mappings, string

# The clients' own tools. An MCP server's has a prefix, and so cannot speak for the user.
DIALOG_TOOL = re.compile(r"(?i)ask_?user(?:_?question)?|(?:ask_?)?question|clarify")
_ANSWER_FIELDS = (
    *("answers", "answer", "user_response", "selected", "custom"),
    *("selectedOptionIds", "freeformText", "selectedValue", "selectedValues", "freeformValue"),
)
# The question, the answer and the user's note on it.
QUOTED_ANSWER = re.compile(
    r'"([^"]*)"="(.*?)"(?: selected preview:\n.*?)??(?: user notes: (.*?))?(?=, "|\. You can now|$)',
    re.DOTALL,
)
_LISTED_ANSWER = re.compile(r"^(?:A(\d{1,3})|\*\*(.+)\*\*): ", re.MULTILINE)  # by number, or by header
_ONLY_ANSWER = re.compile(r"User (?:responded|selected|wrote): (.+)", re.DOTALL)


class Choice(NamedTuple):
    question: str
    answer: str
    meaning: str  # how the agent had described the options that were chosen


def turns_of(
    choice: Choice, key: str, number: int, asked: datetime | None, answered: datetime | None = None
) -> Iterator[Said]:
    """Yield a question and its answer. What tells the answer has its time, as a pause goes by that."""
    yield Said("agent", choice.question, f"{key}:question:{number}", asked)
    yield Said("agent", choice.meaning, f"{key}:meaning:{number}", answered or asked)
    yield Said("user", choice.answer, f"{key}:answer:{number}", answered or asked, mark=ANSWER)


def choices_in(arguments: Record, result: Record, output: str = "") -> Iterator[Choice]:
    """Yield a choice for each of the call's questions, from the result's fields or else from its text."""
    given = result.get("answers") or result.get("responses") or ([result] if result else _in_prose(output))
    for number, question in enumerate(_questions(arguments)):
        yield choice_of(question, _answer_to(question, number, given))


def choice_of(question: Record, given: object) -> Choice:
    """Put an answer into words. Some clients log an option's id, which means nothing to a reader."""
    options = {first_string(o, ("label", "title", "text")): o for o in mappings(question.get("options"))}
    labels = {first_string(o, ("const", "value", "id")): label for label, o in options.items()}
    answer = ", ".join(word if word in options else labels.get(word) or word for word in _words(given))
    meanings = (
        f"{label}: {description}"
        for label, option in options.items()
        if f", {label}, " in f", {answer}, " and (description := string(option.get("description")))
    )
    return Choice(_asked(question), answer, "\n".join(meanings))


def _asked(question: Record) -> str:
    return first_string(question, ("question", "Question", "prompt", "message", "title"))


def _questions(arguments: Record) -> Iterable[Record]:
    """Return the questions. Each field of a form is one."""
    fields = mapping(mapping(arguments.get("requestedSchema")).get("properties"))
    questions: list[Record] = []
    for name, field in ((name, mapping(field)) for name, field in fields.items()):
        label = f" ({string(field.get('title')) or name})" if len(fields) > 1 else ""
        named = zip(_words(field.get("enum")), _words(field.get("enumNames")), strict=False)
        options = field.get("oneOf") or mapping(field.get("items")).get("anyOf")
        options = options or [{"const": value, "title": title} for value, title in named]
        questions.append({"id": name, "question": _asked(arguments) + label, "options": options})
    return questions or mappings(arguments.get("questions")) or [arguments]


def _answer_to(question: Record, number: int, given: object) -> object:
    if isinstance(given, list):
        named = (first_string(mapping(item), ("id", "questionId", "question")) for item in given)
        given = {
            name or str(place): item for place, (name, item) in enumerate(zip(named, given, strict=True))
        }
    names = (string(question.get("id")), _asked(question), string(question.get("header")), str(number))
    return next((mapping(given)[name] for name in names if name in mapping(given)), None)


def _words(given: object) -> list[str]:
    if isinstance(given, dict):
        given = [given.get(field) for field in _ANSWER_FIELDS]
    if isinstance(given, list):
        return [word for item in given for word in _words(item)]
    if isinstance(given, bool):
        return ["Yes" if given else "No"]
    return [] if given in (None, "") else [str(given)]


def _in_prose(output: str) -> Record:
    """Return the answers in a result's text, by question, header or number."""
    if only := _ONLY_ANSWER.match(output):
        return {"0": only[1]}
    if output.startswith("User has answered"):
        return {question: [answer, note] for question, answer, note in QUOTED_ANSWER.findall(output[:20_000])}
    parts = _LISTED_ANSWER.split(output)
    listed = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return {header or str(int(number) - 1): answer.strip() for number, header, answer in listed}
