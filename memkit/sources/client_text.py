"""Separating the user's words from what clients and their wrappers add, where the log has no mark for it.

This runs after a source has made a turn's key, often from its text. So a new rule belongs here and not in
the source, where it would give old turns new ids.
"""

import re
from dataclasses import replace

from indexer.syntax.turns import ANSWER
from memkit.sources.model import Said
from memkit.sources.shapes import mappings, parse_json, text_of

# By agent: how a message starts that is wholly the client's.
_NOTICES = {
    "claude-code": r"""
        Operation\ stopped\ by\ hook(?::|\Z) | [A-Z]\w+(?::\w+)?\ hook\ feedback:
      | UserPromptSubmit\ operation\ blocked\ by\ hook:
      | Unknown\ (?:skill|(?:slash\ )?command):\ \S+\Z | Commands\ are\ in\ the\ form\ `/command
      | This\ skill\ can\ only\ be\ invoked\ by\ Claude | Base\ directory\ for\ this\ skill:
      | Tool\ loaded\.\Z | \(no\ content\)\Z | \[Image:\ (?:source|original)\b[^\n]*\]\Z
      | (?:Background\ agent\ "[^\n]*"\ was|\d+\ background\ agents\ were)\ stopped\ by\ the\ user
      | Another\ Claude\ session\ sent\ a\ message""",
    "codex": r"""
        Warning:\ (?:apply_patch\ was\ requested|The\ maximum\ number\ of\ unified\ exec|Your\ account\ was)
      | The\ following\ is\ the\ Codex\ agent\ history""",
    "gemini": r"""
        (?:System:\ )?Please\ continue\.\Z | System:\ Potential\ loop\ detected | \[System:\ You\ previously
      | I\ ran\ the\ following\ shell\ command:\n```""",
    "hermes": r"""
        \[(?:Continuing\ toward\ |ASYNC\ DELEGATION\ )
      | The\ user\ did\ not\ provide\ a\ response | \[(?:user\ did\ not\ respond|oneshot\ mode)
      | You\ just\ executed\ tool\ calls\ but\ returned
      | You've\ reached\ the\ maximum\ number\ of\ tool-calling\ iterations""",
    "kilo": r"""
        \[ERROR\]\ You\ did\ not\ use\ a\ tool | \[TASK\ RESUMPTION\](?!.*<user_message>)
      | \[\w+(?:\ for\ [^\n]*)?\]\ Result:""",
}
# By agent: what the client puts around the user's words.
_FRAMES = {
    "claude-code": r"<(?: (?<=\A<)user-memory-input> | /user-memory-input>\Z )",
    "codex": r"""
        \A\#\ (?:Files\ (?:mentioned|pasted)\ by\ the\ user|Context\ from\ my\ IDE\ setup|In\ app\ browser):
          .*?(?:^\#\#\ My\ request(?:\ for\ Codex)?:|(?=^\#\ \w+\ comments:))
      | \A\#\#\ My\ request(?:\ for\ Codex)?: | ^<image\ name=[^<>\n]*>$ | ^</image>$""",
    "gemini": r"""
        \AUser\ (?:steering\ update|hints):\n<user_input> | </user_input>\s+Internal\ instruction:.*""",
    "hermes": r"""
        \A(?:\[(?:Note:\ model\ was\ just|IMPORTANT:\ You\ are\ running\ as
          | The\ user\ (?:sent|attached)\ an\ image).*?\](?:\n\n|\Z))+""",
    "kilo": r"""
        \A(?:\[TASK\ RESUMPTION\].*?)?<(?:task|feedback|answer|user_message)>$
      | ^</(?:task|feedback|answer|user_message)>\Z""",
    "pi": r"""\A(?:<file\ name="[^"\n]*">.*?</file>\n*)+""",
}
_FLAGS = re.VERBOSE | re.MULTILINE | re.DOTALL
# Blocks that stand before or after a prompt. Conductor and other wrappers add theirs for any agent.
_TAGS = (
    r"system[-_]instructions?|uploaded_files|tick|cross-session-message|fork-boilerplate|remote-review[\w-]*"
    r"|codex_internal_context|goal_context|recommended_plugins|in-app-browser-context|app-context|heartbeat"
    r"|external_codex_\w+|user_action|bash-exit-code"
)
_FIRST_BLOCK = re.compile(rf"<({_TAGS})(?: [^<>\n]*)?>.*?</\1>\s*", re.DOTALL)
_LAST_TAG = re.compile(rf"</({_TAGS})>\Z")
_TAG_CHARACTERS = 60
# How a client hands the agent's own plan back to it.
_PLAN_OPENING = re.compile(
    r"PLEASE IMPLEMENT THIS PLAN:\n|A previous agent produced the plan below to accomplish [^\n]*\n"
)
_CODEX_ANSWERS = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
# What Codex sends in place of a command.
_EXPANSIONS = {
    r"Generate a file named AGENTS\.md that serves as a contributor guide": "/init",
    r"Review the current code changes \(staged, unstaged, and untracked files\) and provide": "/review",
    r"Review the code changes against the base branch '([^'\n]+)'\. (?:Start by|The merge)": r"/review \1",
    r"Review the code changes introduced by commit (\w+)[^\n]* Provide prioritized,": r"/review \1",
}


def without_client_text(said: Said, agent: str) -> Said:
    """Return a user's turn with only the user's words, or under another speaker if it has none."""
    text = _without_blocks(said.text.strip())
    if agent in _FRAMES:
        text = re.sub(_FRAMES[agent], "", text, flags=_FLAGS).strip()
    if not text or (not said.typed and agent in _NOTICES and re.match(_NOTICES[agent], text, _FLAGS)):
        return replace(said, speaker="client")
    if plan := _PLAN_OPENING.match(text):
        return replace(said, speaker="plan", text=text[plan.end() :].strip())
    if (reply := _CODEX_ANSWERS.fullmatch(text)) and (answers := mappings(parse_json(reply[2]))):
        return replace(said, text="\n".join(text_of(item.get("answer")) for item in answers), mark=ANSWER)
    for expansion, command in _EXPANSIONS.items() if agent == "codex" else ():
        if found := re.match(expansion, text):
            return replace(said, text=found.expand(command))
    return said if text == said.text.strip() else replace(said, text=text)


def _without_blocks(text: str) -> str:
    """Remove tagged blocks from both ends only: one in the middle is something that the user quotes."""
    start, end = 0, len(text)
    while block := _FIRST_BLOCK.match(text, start):
        start = block.end()
    while tag := _LAST_TAG.search(text, max(start, end - _TAG_CHARACTERS), end):
        if (opening := text.rfind(f"\n<{tag[1]}", start, end)) < 0:
            break
        end = opening
        while text[end - 1].isspace():
            end -= 1
    return text[start:end]
