"""Rejects input that would exhaust memory or the stack, which crashes a C parser instead of raising an exception."""

import string

from auditor.errors import LimitError

# A token is a word or a punctuation character. 12 MB of minified code has 4 million.
TOKEN_LIMIT = 8_000_000
# For documents and shell scripts, where every node is visited.
NODE_LIMIT = 2_000_000
# For document values. Explicit, because the interpreter's recursion limit depends on the call stack.
NESTING_LIMIT = 200

_BYTES_PER_TOKEN = 250
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
# Translation table: `a` for a word byte, a space for whitespace, `.` for punctuation.
_BYTE_CLASSES = bytes(
    ord("a" if byte in _WORD_BYTES or byte > 127 else " " if byte in b" \t\r" else ".") for byte in range(256)
)


def check_token_limit(data: bytes, limit: int = TOKEN_LIMIT) -> None:
    """Raise LimitError if `data` has more than `limit` tokens, or MemoryError if parsing it cannot be allocated."""
    if len(data) < 1 << 19:
        return
    classes = data.translate(_BYTE_CLASSES)
    token_count = classes.count(b".") + classes.count(b".a") + classes.count(b" a")
    if token_count > limit:
        raise LimitError(f"it is over the limit of {limit:,} tokens")
    # Allocate untouched pages to raise MemoryError before parsing.
    bytes(token_count * _BYTES_PER_TOKEN)


def check_nesting_limit(depth: int) -> None:
    if depth > NESTING_LIMIT:
        raise LimitError(f"its values are nested more than {NESTING_LIMIT} deep")
