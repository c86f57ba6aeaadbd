"""Count and check the hosts that recorded calls contacted."""

import re
from collections.abc import Iterator

from auditor.analyzers.trails.violations import Line, ViolationCounter
from auditor.hosts.address import parse_url
from auditor.hosts.status import get_host_status
from auditor.hosts.suffixes import has_public_suffix
from auditor.model.settings import Config
from auditor.policies.harnage.patterns import CHAINING, get_capability

MAX_CACHED_ORIGINS = 20_000
MAX_HOSTS = 1000
_OTHER_HOSTS = "(other hosts)"

# Commands that only print, search or store a URL do not contact it.
_FETCHERS = frozenset({
    "curl", "wget", "aria2c", "http", "https", "xh", "lynx", "w3m", "websocat", "ftp", "sftp", "ssh", "scp", "rsync",
    "svn", "hg", "pip", "pip3", "uv", "npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "psql", "mysql", "mongosh",
    "redis-cli",
})  # fmt: skip
_GIT_TRANSFERS = frozenset({"clone", "fetch", "pull", "push", "ls-remote", "submodule"})
_WRAPPERS = frozenset({"sudo", "env", "time", "nohup", "exec", "command", "xargs", "timeout", "sh", "bash", "zsh"})
# The value of each of these options of curl is sent, not fetched.
_PAYLOAD_OPTIONS = frozenset({"-H", "--header", "-e", "--referer", "-d", "--data", "--data-raw", "--json", "-F", "-A"})
_FLAGS = re.compile(r"-[fsSLkvIiq]+|--silent|--fail|--location|--insecure|--quiet|-q?O-")
_ORIGIN = re.compile(r"\s{0,99}[a-zA-Z][a-zA-Z0-9+.-]{0,19}://[/\\]*+[^/\\?#]*")
_WORD = re.compile(r"""(?:[^\s"']++|"[^"]*+"?|'[^']*+'?)++""")
_USER_AT_HOST = re.compile(r"[\w.-]{1,64}@([\w.-]{1,253})(?::|$)")

# A prefilter that rejects most targets.
has_host_indicator = re.compile(r"://|@|curl |wget ").search


class Destinations:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.calls: dict[str, int] = {}
        # Maps an origin to its host (or "") and whether that host is outside the allow-list.
        self._origins: dict[str, tuple[str, bool]] = {}

    def add(self, tool: str, target: str, violations: ViolationCounter, line: Line) -> None:
        if tool == "web_fetch" or get_capability(tool) in ("network", "mcp", "other"):
            self._add_url(target, tool, violations, line)
        elif get_capability(tool) == "shell":
            for command in CHAINING.split(target):
                for url in _find_command_urls(command):
                    self._add_url(url, tool, violations, line)

    def _add_url(self, url: str, tool: str, violations: ViolationCounter, line: Line) -> None:
        if match := _ORIGIN.match(url):
            host, is_unexpected = self._origins.get(match[0]) or self._classify_origin(match[0])
            if host in self.calls:
                self.calls[host] += 1
            elif host:
                name = host if len(self.calls) < MAX_HOSTS else _OTHER_HOSTS
                self.calls[name] = self.calls.get(name, 0) + 1
            if is_unexpected and not violations.count_duplicate("trail/unexpected-host", host):
                message = f"A `{tool}` call went to {host}, which is outside the allow-list."
                violations.add("trail/unexpected-host", host, message, line, ("target",))

    def _classify_origin(self, origin: str) -> tuple[str, bool]:
        if len(self._origins) >= MAX_CACHED_ORIGINS:
            self._origins.clear()
        address = None if origin.lstrip().lower().startswith("file:") else parse_url(origin)
        status = get_host_status(address.host, address.port, self._config) if address else ""
        verdict = self._origins[origin] = address.host if address else "", status in ("unexpected", "telemetry")
        return verdict


def _find_command_urls(command: str) -> Iterator[str]:
    words = _WORD.findall(command) if '"' in command or "'" in command else command.split()
    start = next((index for index, word in enumerate(words) if not _is_preamble(word)), None)
    if start is None:
        return
    program, arguments = words[start].lstrip("(").rpartition("/")[2], words[start + 1 :]
    if start and words[start - 1] in ("-c", "-lc") and words[start][0] in "\"'":
        yield from _find_command_urls(words[start].strip("\"'").replace('"', "").replace("'", ""))
    elif program in _FETCHERS or (program == "git" and not _GIT_TRANSFERS.isdisjoint(arguments[:3])):
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if program != "curl" or previous not in _PAYLOAD_OPTIONS:
                yield _convert_to_url(program, previous, word.strip("\"')"))


def _is_preamble(word: str) -> bool:
    return word in _WRAPPERS or word[0] in "-0123456789" or ("=" in word and word.partition("=")[0].isidentifier())


def _convert_to_url(program: str, previous: str, word: str) -> str:
    """Return the argument `word` of `program` as a URL, or "" if it contains no host."""
    if "://" in word:
        return word.partition("=")[2] if word.startswith("--") else word
    if program in ("git", "ssh", "scp", "sftp", "rsync") and (login := _USER_AT_HOST.match(word)):
        return f"ssh://{login[1]}"
    # After any other option, `out.zip` would be that option's value.
    if program in ("curl", "wget") and (not previous.startswith("-") or _FLAGS.fullmatch(previous)):
        address = None if word.startswith(("-", "@", "/", ".")) else parse_url(f"http://{word}")
        if address and "." in word and (address.host[-1].isdigit() or has_public_suffix(address.host)):
            return f"http://{word}"
    return ""
