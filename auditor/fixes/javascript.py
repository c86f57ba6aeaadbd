"""Rewrite TypeScript and JavaScript, where a lookup needs no import."""

from auditor.fixes.edits import CannotFixError, Lookup
from auditor.frontends.javascript.named_literals import is_process_shadowed


def rewrite_source(data: bytes, grammar: str, lookups: list[Lookup]) -> bytes:
    if is_process_shadowed(data, grammar):
        raise CannotFixError("it binds the name `process` to another value")
    # The non-null assertion preserves the literal's type, `string`.
    assertion = "" if grammar == "javascript" else "!"
    pieces, offset = [], 0
    for lookup in lookups:
        pieces += [
            data[offset : lookup.start],
            lookup.concatenate(f"process.env.{lookup.variable}{assertion}").encode(),
        ]
        offset = lookup.end
    return b"".join([*pieces, data[offset:]])
