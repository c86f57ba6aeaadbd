"""Classify the name next to a URL in a file that is not code, by `rules/catalog/keys.toml`."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.model.identifiers import split_identifier


class KeyCatalog(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    display_words: frozenset[str]
    weak_display_words: frozenset[str]
    display_names: frozenset[str]
    display_phrases: tuple[str, ...]
    inbound_phrases: tuple[str, ...]
    endpoint_words: frozenset[str]
    address_words: frozenset[str]
    host_words: frozenset[str]
    command_words: frozenset[str]
    output_words: frozenset[str]
    transfer_words: frozenset[str]
    adding_methods: frozenset[str]
    serializers: frozenset[str]
    loading_markers: tuple[str, ...]
    browser_commands: frozenset[tuple[str, ...]]
    browser_script: str
    metadata_parents: frozenset[str]
    metadata_elements: frozenset[str]
    prose_fields: frozenset[str]
    request_fields: frozenset[str]
    inbound_paths: tuple[str, ...]
    upstream_directives: frozenset[str]
    source_directives: frozenset[str]
    inbound_directives: frozenset[str]


@cache
def load_keys() -> KeyCatalog:
    return load_data("catalog/keys", KeyCatalog)


@lru_cache(maxsize=4096)
def is_inbound_key(name: str) -> bool:
    """Return whether the value under `name` is the application's own address or a pattern for addresses."""
    return re.search("|".join(load_keys().inbound_phrases), " ".join(split_identifier(name))) is not None


def is_inbound_path(kind: str, keys: tuple[str, ...]) -> bool:
    """Return whether the value under `keys` in a manifest of `kind` is an inbound address."""
    return re.fullmatch("|".join(load_keys().inbound_paths), f"{kind}:{'.'.join(keys)}"[:300]) is not None


@lru_cache(maxsize=4096)
def is_mention_key(name: str, *, is_api: bool = False) -> bool:
    """Return whether a URL under `name` is displayed, inbound or an identifier. `is_api` disables the weak words."""
    catalog, words = load_keys(), split_identifier(name)
    if is_inbound_key(name) or re.search("|".join(catalog.display_phrases), " ".join(words)):
        return True
    if len(words) == 1 and words[0] in catalog.display_names:
        return True
    if is_api:
        return (
            next((word for word in reversed(words) if word not in catalog.address_words), "") in catalog.display_words
        )
    for word in reversed(words):
        if word in catalog.display_words or word in catalog.weak_display_words:
            return True
        if word in catalog.endpoint_words:
            break
    return False


def is_endpoint_key(name: str) -> bool:
    words = set(split_identifier(name))
    return (not words.isdisjoint(load_keys().endpoint_words) or {"base", "url"} <= words) and not is_mention_key(name)


def is_address_key(name: str) -> bool:
    has_address_word = not load_keys().address_words.isdisjoint(split_identifier(name))
    return is_endpoint_key(name) or (has_address_word and not is_mention_key(name))


def is_host_key(name: str) -> bool:
    """Return whether a value without a scheme under `name` is an outbound host."""
    return not load_keys().host_words.isdisjoint(split_identifier(name)[-1:]) and not is_inbound_key(name)


def is_command_key(name: str) -> bool:
    return not load_keys().command_words.isdisjoint(split_identifier(name)) and not is_mention_key(name)


def is_browser_command(words: tuple[str, ...]) -> bool:
    """Return whether the argument vector `words` opens one more argument in the user's browser."""
    catalog = load_keys()
    return words in catalog.browser_commands or re.fullmatch(catalog.browser_script, " ".join(words)) is not None


def is_output_name(name: str) -> bool:
    """Return whether the function or program `name` is named like one that prints its arguments."""
    words = split_identifier(name)
    return not load_keys().output_words.isdisjoint(words) and load_keys().transfer_words.isdisjoint(words)
