"""Find the passwords in files that identify them by position: `.netrc` and `.pgpass`."""

import re
from collections.abc import Iterator

from auditor.analyzers.secrets.detection.logins import create_password_match
from auditor.analyzers.secrets.detection.matches import Match

_NETRC_NAMES = (".netrc", "_netrc", "netrc", ".authinfo")
_PGPASS_NAMES = (".pgpass", "pgpass", "pgpass.conf")
# A comment, or a keyword with its argument. Consuming each argument keeps a login named `password` from matching.
_NETRC_ENTRY = (
    rb"""(?m)^[ \t]*+#.*|(?<!\S)(?:(?:machine|login|account)\s++\S++|password\s++(?:"((?:[^"\\\n]|\\.)*+)"|(\S++)))"""
)
# hostname:port:database:username:password, where a backslash escapes a colon.
_PGPASS_ENTRY = rb"(?m)^(?!#)(?:(?:[^:\\\n]|\\.)*+:){4}([^\r\n]++)"


def find_positional_passwords(data: bytes, file_name: str) -> Iterator[Match]:
    name = file_name.lower()
    pattern = _NETRC_ENTRY if name.endswith(_NETRC_NAMES) else _PGPASS_ENTRY if name.endswith(_PGPASS_NAMES) else b""
    for entry in re.finditer(pattern, data) if pattern else ():
        if entry.lastindex and (match := create_password_match(data, *entry.span(entry.lastindex))):
            yield match
