"""Finds the variables that hold a `require` function. The import lister and the lowering must agree on them."""

import re

_FACTORY = re.compile(rb"createRequire(?:(?: as |: ?)([\w$]++))?")
_FACTORY_BINDING = re.compile(rb"(?<![\w$.])([\w$]++)\s*+=\s*+(?:/\*[^*]*+\*/\s*+)?(?:\(0, ?)?(?:[\w$]++\.)*+\Z")
# esbuild's substitute for `require` in an ES module.
_SHIM_MESSAGE = re.compile(rb"Dynamic require of ")
_SHIM_BINDING = re.compile(rb"(?<![\w$.])([\w$]++) ?= ?(?:/\*[^*]*+\*/ )?\(\(?[\w$]++\)? ?=> ?typeof ")
# Each name costs a search of the file.
MAX_NAME_COUNT = 16


def find_require_aliases(data: bytes) -> dict[str, int]:
    """Return the offset at which each alias is first bound, by its name."""
    factories = dict.fromkeys(match[1] or match[0] for match in _FACTORY.finditer(data))
    bindings = [
        _FACTORY_BINDING.search(data, max(call.start() - 120, 0), call.start())
        for factory in list(factories)[:MAX_NAME_COUNT]
        for call in re.finditer(re.escape(factory) + rb"\)?\(", data)
    ]
    for message in _SHIM_MESSAGE.finditer(data):
        bindings.append(_SHIM_BINDING.search(data, max(message.start() - 400, 0), message.start()))
    aliases: dict[str, int] = {}
    for binding in filter(None, bindings):
        if len(aliases) < MAX_NAME_COUNT:
            aliases.setdefault(binding[1].decode(), binding.start())
    return aliases
