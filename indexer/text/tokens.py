"""Counting tokens without a tokenizer. Prose is about four bytes a token; code and refs are denser."""

# For what is sent to a model or asked for by size, where a little too much does no harm.
_USUAL_BYTES = 3.5
# For what hooks and MCP put into an agent's context, where a budget must hold in any script.
BYTES_PER_TOKEN = 3


def estimated_tokens(text: str) -> int:
    return int(len(text.encode(errors="replace")) / _USUAL_BYTES) + 1


def estimated_bytes(tokens: int) -> int:
    return int(tokens * _USUAL_BYTES)


def tokens_in(text: str) -> int:
    """Count tokens cautiously, for a budget that must hold."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
