"""Describes how one config differs from another."""

from collections.abc import Iterator

import msgspec

from auditor.model.settings import Config


def describe_differences(before: Config, after: Config) -> Iterator[str]:
    """Yield one description per changed value. The values of `env` are never included."""
    old, new = msgspec.to_builtins(before), msgspec.to_builtins(after)
    old["env"], new["env"] = list(before.env), list(after.env)
    for key in new:
        if isinstance(new[key], str | bool):
            if old[key] != new[key]:
                yield f"`{key}` becomes {_format_value(new[key])}"
            continue
        old_items, new_items = _format_items(old[key]), _format_items(new[key])
        yield from (f"`{key}` gains {item}" for item in new_items if item not in old_items)
        yield from (f"`{key}` loses {item}" for item in old_items if item not in new_items)
    for name, value in after.env.items():
        if before.env.get(name, value) != value:
            yield f"`env` changes the value of {_format_value(name)}"


def _format_items(value: dict[str, object] | list[object]) -> dict[str, None]:
    """Return the formatted items as an ordered set."""
    items = [{key: value[key]} for key in value] if isinstance(value, dict) else value
    return dict.fromkeys(map(_format_value, items))


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_format_value(item)}" for key, item in value.items() if item)
    return msgspec.json.encode(value).decode()
