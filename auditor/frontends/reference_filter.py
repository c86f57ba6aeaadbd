"""A text-level shortcut that tells prose and type annotations from the references that evaluation follows."""

import re

# In code, an identifier is next to another word on its line only if that word is a keyword.
_KEYWORDS = {
    "python": b"and as assert async await case class def del elif else except for from global if import in is lambda "
    b"lazy match nonlocal not or raise return type while with yield",
    "javascript": b"abstract accessor as async await case class const declare default delete do else enum export "
    b"extends from function get implements import in instanceof interface is let namespace new of override private "
    b"protected public readonly return satisfies set static throw type typeof using var void yield",
}
_KEYWORD_SETS = {language: frozenset(words.split()) for language, words in _KEYWORDS.items()}
_NEXT_WORD = re.compile(rb" ([A-Za-z]\w*)")
_PREVIOUS_WORD = re.compile(rb"(?<![\w$#.])([A-Za-z]\w*) \Z")
_OPEN_TAG = re.compile(rb"<[A-Za-z_$][^<>\n]*\Z")
_MAX_TAG_LENGTH = 200


def is_prose(language: str, data: bytes, start: int, end: int) -> bool:
    """Return whether the word at `data[start:end]` is part of a sentence, in a comment or a string."""
    keywords = _KEYWORD_SETS.get(language)
    if keywords is None:
        return False
    following = _NEXT_WORD.match(data, end)
    preceding = _PREVIOUS_WORD.search(data, max(start - 24, 0), start) if data[start - 1] == 32 else None
    if not any(word is not None and word[1] not in keywords for word in (following, preceding)):
        return False
    # The name and the attributes of a JSX element are adjacent words too.
    return language != "javascript" or not (data[end : end + 1] == b"=" or is_in_tag(data, end))


def is_in_tag(data: bytes, end: int) -> bool:
    """Return whether the word that ends at `end` may be in a JSX tag that opens on its line."""
    return _OPEN_TAG.search(data, max(end - _MAX_TAG_LENGTH, 0), end) is not None
