"""Text in a log that nobody said: what memkit or the client put there. Hooks import this module."""

import re

OPEN = "<memkit-context>"
CLOSE = "</memkit-context>"
MODEL_CALL = "<memkit-model-call>"

# Clients escape a hook's output for HTML or for JSON, some of them twice.
_LT = r"(?:<|&(?:amp;)*(?:lt|#60|#x3[cC]);|\\{1,4}u003[cC])"
_GT = r"(?:>|&(?:amp;)*(?:gt|#62|#x3[eE]);|\\{1,4}u003[eE])"
_OWN_TAG = rf"{_LT}(?P<closes>\\?/)?(?P<name>memkit-context){_GT}"
_CLIENT_TAG = (
    r"<(?P<closes>/)?(?P<name>system[-_]reminder|ide_[a-z_]+|(?:task|agent|bash|subagent)[-_]notification"
    r"|local-command-[a-z]+|bash-std(?:out|err)|[a-z-]+-hook|hook_context|hook_prompt|session_context"
    r"|environment_context|user_instructions|turn_aborted|user_shell_command)(?: [^<>\n]{0,200})?>"
)


def without_own(text: str) -> str:
    """`text` less the memory that memkit injected, also where the marker is escaped or unclosed."""
    return _without_blocks(_OWN_TAG, text) if "memkit-context" in text else text


def without_injected(text: str) -> str:
    """A prompt less the blocks that memkit and the clients add to it."""
    return without_own(_without_blocks(_CLIENT_TAG, text) if "<" in text else text)


def _without_blocks(pattern: str, text: str) -> str:
    tags = list(re.finditer(pattern, text))
    last_close = {tag["name"]: tag.start() for tag in tags if tag["closes"]}
    kept: list[str] = []
    position, inside = 0, ""
    for tag in tags:
        if inside:
            if tag["closes"] and tag["name"] == inside:
                position, inside = tag.end(), ""
        elif not tag["closes"] and _opens_block(tag, last_close.get(tag["name"], -1) > tag.start()):
            kept.append(text[position : tag.start()])
            inside = tag["name"]
    if not kept:
        return text
    return "".join(kept if inside else [*kept, text[position:]]).strip()


def _opens_block(tag: re.Match[str], closed: bool) -> bool:
    """People also name a tag in the middle of a sentence, and the rest of that sentence is theirs."""
    before = tag.string[max(tag.start() - 1, 0) : tag.start()]
    if before == "`":
        return False
    return closed or before in ("", "\n") or tag.string.startswith(("\n", "\r", "\\n"), tag.end())
