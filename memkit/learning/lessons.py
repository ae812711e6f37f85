"""Has a model read sessions, and checks what it says. Nothing is written here; see `filing`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer.db.catalog import Entry
from indexer.db.facts import Fact, facts_of
from indexer.db.index import Progress
from indexer.syntax.facts import FACT_ID_LENGTH, FactLine
from indexer.syntax.header import is_true
from indexer.syntax.reasons import statement_of
from indexer.syntax.turns import TOOL
from indexer.text.phrasing import shortened
from indexer.text.subjects import subject_words
from indexer.text.tokens import estimated_bytes, estimated_tokens
from memkit.format.ids import derived_id
from memkit.format.topics import wording_hash
from memkit.learning import protocol, verifying
from memkit.learning.asking import findings_in
from memkit.learning.checks import Checks
from memkit.learning.history import Finding, exchanges_on
from memkit.learning.known import Known, KnownFact, fitting
from memkit.learning.material import Material, withheld
from memkit.learning.proposing import Rulebook
from memkit.learning.protocol import RULE, Answer, Statement
from memkit.learning.record import Record
from memkit.learning.verifying import Verdict, Verifier
from memkit.llm import Prompt, TooLongError
from memkit.llm.citations import Line
from memkit.llm.exchange import FilteredError
from memkit.llm.turns import Asker, Row, batches, prompt_for, replies_about
from memkit.trust.authorship import own_pages
from memkit.workspace.workspace import Workspace

NO_TOPIC = "General"
_NOT_THE_USERS = "it would replace a fact, and comes from a teammate's session or an unattended run"
# Bytes of a prompt for what is known, or less where the model's context is small.
_FACTS_BYTES, _TOPICS_BYTES, _RULES_BYTES, _KNOWN_SHARE = 3600, 1200, 500, 0.25
_FEWEST_FACTS_BYTES, _FACTS_PER_BYTE = 1800, 0.05  # a longer session touches more of them
_VERIFYING_SHARE = 0.2  # what checking usually adds to the tokens of a session's turns


class NewFact(NamedTuple):
    line: FactLine  # `replaces` names what it replaces, and `successor` a later fact that replaces it
    topic: str
    ref: str = ""  # where it stands once it is filed
    path: str = ""


@dataclass
class Lesson:
    """What one session taught. If it has a `refusal`, the session stays unlearned."""

    page: Entry
    stamp: str = ""
    turns: list[str] = field(default_factory=list)  # the messages that were read
    prompts: list[str] = field(default_factory=list)  # those of them that were read for rules
    title: str = ""
    outcome: str = ""
    facts: list[NewFact] = field(default_factory=list)
    rules: list[Finding] = field(default_factory=list)
    dropped: list[tuple[str, str]] = field(default_factory=list)  # each statement with the reason
    repeats: int = 0
    refusal: str = ""

    @property
    def is_usable(self) -> bool:
        return bool(self.facts or self.rules or not self.refusal)


class Study:
    """Reads sessions in the order given. Each sees what those before it taught."""

    def __init__(self, workspace: Workspace, model: Asker, *, rules: bool = True) -> None:
        self.record = Record(workspace)
        self._workspace, self._model, self._wants_rules = workspace, model, rules
        self._known: dict[str, Known] = {}
        self._rules = [(note.entry.project, statement_of(note.text)) for note in Rulebook(workspace).known]
        whole = _FACTS_BYTES + _TOPICS_BYTES + _RULES_BYTES
        self._scale = min(1.0, _KNOWN_SHARE * estimated_bytes(model.prompt_tokens) / whole)
        self._fullest_task = Prompt(protocol.INSTRUCTIONS, " " * int(whole * self._scale + 300))

    def lessons(self, sessions: Sequence[Entry], progress: Progress = lambda *_: None) -> Iterator[Lesson]:
        """Yield a lesson for each session that is not learned.

        An error of the model's ends it, unless it concerns that session alone.
        """
        barred, own = withheld(self._workspace, sessions), own_pages(self._workspace, sessions)
        for place, page in enumerate(sessions):
            if page in barred:
                yield Lesson(page, refusal=f"no model may read it, since {barred[page]}")
            elif self.record.stamp(page) not in self.record.stamps:
                progress("Learning", place, len(sessions))
                try:
                    material = self.record.material(page)
                except FileNotFoundError:  # moved or forgotten during the run
                    continue
                asker = "Script" if is_true(material.page.fields, "unattended") else "User"
                material.asker = asker if page in own else "Teammate"
                if material.unread or self._unfiled(page):
                    lesson = self._read(material)
                    self.record.turns.update(() if lesson.refusal else lesson.turns)
                    yield lesson

    def cost(self, sessions: Iterable[Entry]) -> tuple[int, int]:
        """Return about how many calls and tokens it takes to read these sessions and check their facts."""
        calls = tokens = 0.0
        checks = self._workspace.settings["compact.verify"]
        for page in sessions:
            if self.record.stamp(page) not in self.record.stamps:
                for rows in self._parts(self.record.material(page)):
                    turns = estimated_tokens(prompt_for(Prompt("", ""), rows).message)
                    tokens += estimated_tokens("".join(self._fullest_task)) + turns
                    tokens += checks * (estimated_tokens(verifying.INSTRUCTIONS) + _VERIFYING_SHARE * turns)
                    calls += 1 + checks
        return int(calls), int(tokens)

    def _parts(self, material: Material) -> list[list[Row]]:
        return batches(self._fullest_task, material.to_read, self._model.prompt_tokens)

    def _unfiled(self, page: Entry) -> list[Fact]:
        """Return the facts that a release before topic pages left on this compacted page."""
        return [f for f in facts_of(self._workspace.index, [page]) if f.is_unfiled and not f.is_retracted]

    def _read(self, material: Material) -> Lesson:
        page, checks, unfiled = material.entry, Checks(material), self._unfiled(material.entry)
        if page.project not in self._known:
            self._known[page.project] = Known(self._workspace, page.project)
        read = [material.turns[label] for label in material.unread]
        lesson = Lesson(page, self.record.stamp(page), [turn.id for turn in read if turn.speaker != TOOL])
        if self._wants_rules and material.asker == "User":
            lesson.prompts = [turn.id for turn in read if turn.speaker == "user"]
        is_answered = not material.unread
        try:
            for rows in self._parts(material) or [[]]:
                task, shown = self._task(material, rows, unfiled)
                replies = replies_about(self._model, task, rows)
                answers = [protocol.parse_answer(reply) for reply in replies]
                is_answered |= any(map(any, answers)) or any(protocol.is_none(r.text) for r in replies)
                lesson.facts += self._joined(material, unfiled, answers, len(shown))
                unfiled = []
                for answer in answers:
                    self._take(lesson, material, checks, answer, shown)
                material.title = lesson.title or material.title
        except (FilteredError, TooLongError) as error:
            lesson.refusal = str(error)
        held = len(lesson.facts) + len(lesson.rules) + lesson.repeats
        if 2 * held < len(lesson.dropped):
            lesson.refusal = f"only {held} of the model's {held + len(lesson.dropped)} statements hold"
        elif not (is_answered or lesson.refusal):
            lesson.refusal = "the model's reply is empty or cannot be read"
        return lesson

    def _task(
        self, material: Material, rows: list[Row], unfiled: list[Fact]
    ) -> tuple[Prompt, list[KnownFact]]:
        """Return the prompt up to the turns, and the known facts that it shows."""
        page, known = material.entry, self._known[material.entry.project]
        text = "\n".join([*(text for _, text in rows), *(fact.text for fact in unfiled)])
        nearest = known.nearest(text, page.id)
        room = min(self._scale * _FACTS_BYTES, _FEWEST_FACTS_BYTES + _FACTS_PER_BYTE * len(text.encode()))
        facts = list(fitting((fact.shown for fact in nearest), room))
        names = dict.fromkeys([*(fact.topic for fact in nearest if fact.topic), *sorted(known.topics)])
        topics = sorted(fitting(names, self._scale * _TOPICS_BYTES))
        asked = {word for _, said in rows if said.startswith("User: ") for word in subject_words(said)}
        rules = {shortened(rule, 160) for project, rule in self._rules if project in ("", page.project)}
        shared = sorted((-len(subject_words(rule) & asked), rule) for rule in rules)
        closest = [rule for count, rule in shared if count < -1]
        shown_rules = list(fitting(closest, self._scale * _RULES_BYTES * self._wants_rules))
        shown = nearest[: len(facts)]
        heading = material.heading + protocol.OUT_OF_ORDER * any(fact.time > page.ended for fact in shown)
        task = protocol.task_with(heading, topics, shown_rules, facts, [f.text for f in unfiled])
        return task, shown

    def _take(
        self, lesson: Lesson, material: Material, checks: Checks, answer: Answer, shown: list[KnownFact]
    ) -> None:
        """Add to the lesson what holds of one reply."""
        title, outcome = ("" if checks.invented(t) or checks.is_from_tool(t) else t for t in answer[:2])
        lesson.title, lesson.outcome = title or lesson.title, outcome or lesson.outcome
        self._take_rules(lesson, material, [each for each in answer.statements if each.kind == RULE])
        known, candidates = self._known[lesson.page.project], {}
        for fact in (checks.mended(each) for each in answer.statements if each.kind != RULE):
            replaced = [shown[label - 1] for label in fact.replaces if 0 < label <= len(shown)]
            fact = fact._replace(restated=tuple(old.text for old in replaced))
            if fault := checks.fault(fact):
                lesson.dropped.append((fact.line.text, fault))
            elif self._is_repeat(lesson.page, fact.line.text):
                lesson.repeats += 1
            else:
                candidates[wording_hash("", fact.line.text)] = fact, replaced
        verdicts = self._verdicts(material, [fact for fact, _ in candidates.values()])
        for (fact, replaced), verdict in zip(candidates.values(), verdicts, strict=True):
            if verdict and verdict.word == "no":
                lesson.dropped.append((fact.line.text, _in_its_words("the verifier rejects it", verdict)))
                continue
            line = _line_for(material, checks, fact, verdict)
            time = max(material.turns[label].time for label in fact.line.labels) or lesson.page.ended
            # Whatever the model says, the later of two facts replaces the earlier. A tool's replaces none.
            later = [old.id for old in replaced if old.time > time and old.session != line.session]
            earlier = tuple(old.id for old in replaced if old.id not in later and not line.from_tool)
            line = line._replace(replaces=earlier, successor="".join(later[:1]), is_replaced=bool(later))
            overrules = any(old.id in earlier and old.session != line.session for old in replaced)
            if overrules and material.asker != "User":
                line = line._replace(doubt=line.doubt or _NOT_THE_USERS)
            topic = fact.topic or next((old.topic for old in replaced if old.topic), "")
            if line.from_tool and topic not in known.topics:  # agents are told the topics' names
                topic = ""
            lesson.facts.append(self._added(known, line, topic, time))

    def _verdicts(self, material: Material, facts: list[Statement]) -> list[Verdict | None]:
        is_verified = facts and self._workspace.settings["compact.verify"]
        return Verifier(material, self._model).verdicts(facts) if is_verified else [None] * len(facts)

    def _take_rules(self, lesson: Lesson, material: Material, rules: list[Statement]) -> None:
        if not (rules and lesson.prompts):
            return
        typed = {exchange.said.turn: exchange for exchange in exchanges_on(self._workspace, lesson.page)}
        exchanges = {label: typed[turn.id] for label, turn in material.turns.items() if turn.id in typed}
        for rule in rules:
            found, unsupported = findings_in([rule.line], exchanges)
            lesson.rules += [finding._replace(also=rule.also) for finding in found]
            lesson.dropped += [(rule.line.text, "it rests on no words that you typed")] * unsupported
            self._rules += [(lesson.page.project, finding.text) for finding in found]

    def _is_repeat(self, page: Entry, text: str) -> bool:
        """Tell whether a fact is known, or was filed in these words before a person changed it."""
        known = self._known[page.project]
        if known.repeats(text):
            return True
        filed = self.record.by_wording.get(wording_hash(page.project, text), [])
        return any(fact not in known.lapsed and self.record.has_page(session) for fact, session in filed)

    def _joined(
        self, material: Material, unfiled: list[Fact], answers: list[Answer], labels: int
    ) -> Iterator[NewFact]:
        """Yield a compacted page's own facts under their topics. A yes clears one that was flagged."""
        page, topics = material.entry, {n: topic for each in answers for n, topic in each.topics.items()}
        repeated = {each.line.text: each.topic for answer in answers for each in answer.statements}
        cited = {f: tuple(n for n in material.shown if material.turns[n].id in f.cites) for f in unfiled}
        flagged = [fact for fact in unfiled if fact.doubt and cited[fact]]
        verdicts = self._verdicts(material, [Statement(Line(f.text, cited[f]), f.kind) for f in flagged])
        cleared = {fact for fact, said in zip(flagged, verdicts, strict=True) if said and said.word == "yes"}
        for label, fact in enumerate(unfiled, labels + 1):
            cites = tuple((page.path, turn) for turn in fact.cites)
            line = FactLine(fact.id, fact.text, fact.kind, fact.time[:10], page.id, cites)._replace(
                doubt=fact.doubt * (fact not in cleared),
                from_tool=fact.from_tool,
                is_replaced=bool(fact.successor),
                successor=fact.successor,
            )
            topic = topics.get(label) or repeated.get(fact.text, "")
            yield self._added(self._known[page.project], line, topic, fact.time)

    def _added(self, known: Known, line: FactLine, topic: str, time: str) -> NewFact:
        """Return the fact under its topic, else its nearest neighbour's, and let later prompts know it."""
        topic = shortened(topic or known.topic_near(line.text) or NO_TOPIC, 80)
        if not (line.doubt or line.is_replaced):
            known.add(KnownFact(line.id, line.text, topic, time, line.session, line.kind, line.files))
            known.drop(line.replaces)
        return NewFact(line, topic)


def _line_for(material: Material, checks: Checks, fact: Statement, verdict: Verdict | None) -> FactLine:
    page, text = material.entry, fact.line.text
    turns = [material.turns[label] for label in fact.line.labels]
    if verdict is None:
        doubt = checks.doubt(fact)
    else:
        doubt = "" if verdict.word == "yes" else _in_its_words("the verifier is unsure", verdict)
    return FactLine(
        derived_id(FACT_ID_LENGTH, page.ref, text, *(turn.id for turn in turns)),
        text,
        fact.kind,
        (max(turn.time for turn in turns) or page.ended)[:10],
        page.id,
        tuple((page.path, turn.id) for turn in turns),
        fact.files,
        fact.also,
        doubt,
        checks.is_from_tool(text, fact.line.labels),
    )


def _in_its_words(said: str, verdict: Verdict) -> str:
    return f"{said}: {verdict.reason}" if verdict.reason else said
