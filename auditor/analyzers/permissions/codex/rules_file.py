"""Parses a Codex rules file. Its Starlark is valid Python syntax, and nothing in it is run."""

import ast
import inspect
import math
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from itertools import product

import msgspec

from auditor.analyzers.permissions.codex.matcher import SHELL, CodexMatcher, join_arguments
from auditor.errors import LimitError
from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap
from auditor.model.grants import Effect, PolicyViolation
from auditor.model.location import Location
from auditor.policies.globs import ARGUMENTS, Glob
from auditor.policies.matching import PermissionRule

MAX_ALTERNATIVES = 1000
_EFFECTS: dict[str, Effect] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}
_PROTOCOLS = ("http", "https", "https_connect", "http-connect", "socks5_tcp", "socks5_udp")
_STARLARK_STATEMENTS = ("load", "print", "fail")


class _PolicyError(Exception):
    """An error for which the client discards all rule files."""


def _require(condition: object, message: str) -> None:
    if not condition:
        raise _PolicyError(message)


def _convert[Shape](value: object, shape: type[Shape], name: str) -> Shape:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        raise _PolicyError(f"`{name}` has the wrong type") from None


class RulesFile:
    """The declarations in one file. Each `_add_` method has the parameters of its Starlark function."""

    def __init__(self, context: FileContext) -> None:
        self.context = context
        self.rules: list[PermissionRule] = []
        self.caseless_rules: list[PermissionRule] = []
        self.executables: dict[str, list[str]] = {}
        self.allowed_hosts: list[tuple[Location, str]] = []
        self.gaps: list[CoverageGap] = []
        self.rejection: PolicyViolation | None = None
        self._location = Location(context.file.path)
        try:
            self._evaluate_module()
        except _PolicyError as error:
            message = f"The Codex CLI discards all rule files, forbidden rules included: {error}"
            self.rejection = PolicyViolation(self._location, "permission/dropped-policy", "dropped", message)

    def _evaluate_module(self) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(self.context.content.decode())
        except SyntaxError as error:
            self._location = Location(self.context.file.path, error.lineno or 1, 1, error.lineno or 1)
            raise _PolicyError("this file is not valid Starlark") from None
        functions: dict[str, Callable[..., None]] = {
            "prefix_rule": self._add_prefix_rule,
            "network_rule": self._add_network_rule,
            "host_executable": self._add_host_executable,
        }
        statement_calls = {statement.value for statement in module.body if isinstance(statement, ast.Expr)}
        defines_names = len(statement_calls) < len(module.body)
        for call in ast.walk(module):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                name = call.func.id
                self._location = Location(self.context.file.path, call.lineno, 1, call.lineno, len(name) + 1)
                if name in functions:
                    self._evaluate_call(call, name, functions[name])
                elif call in statement_calls:
                    _require(defines_names or name in _STARLARK_STATEMENTS, f"there is no function `{name}`")

    def _evaluate_call(self, call: ast.Call, name: str, function: Callable[..., None]) -> None:
        try:
            arguments = [ast.literal_eval(argument) for argument in call.args]
            keywords = {keyword.arg or "": ast.literal_eval(keyword.value) for keyword in call.keywords}
            is_literal = "" not in keywords
        except TypeError, ValueError:
            is_literal = False
        if not is_literal:
            self.gaps.append(CoverageGap(self._location, "unparsed", "an argument of this rule is not a literal"))
            return
        try:
            inspect.signature(function).bind(*arguments, **keywords)
        except TypeError as error:
            raise _PolicyError(f"invalid call of `{name}` ({error})") from None
        function(*arguments, **keywords)

    def _add_prefix_rule(
        self,
        pattern: object,
        decision: object = "allow",
        match: object = (),
        not_match: object = (),
        justification: object = None,
        canonical_matching: object = False,
    ) -> None:
        effect = _EFFECTS.get(str(decision))
        if effect is None:
            raise _PolicyError("`decision` must be allow, prompt or forbidden")
        _require(justification is None or str(justification).strip(), "`justification` is empty")
        tokens = _convert(pattern, list[str | list[str]], "pattern")
        alternatives = [[token] if isinstance(token, str) else token for token in tokens]
        _require(alternatives and all(alternatives), "`pattern` or one of its alternative lists is empty")
        if math.prod(map(len, alternatives)) > MAX_ALTERNATIVES:
            raise LimitError(f"a rule has more than {MAX_ALTERNATIVES} alternatives")
        is_caseless = canonical_matching is True
        rules = [self._create_rule(prefix, effect, is_caseless=is_caseless) for prefix in product(*alternatives)]
        (self.caseless_rules if is_caseless else self.rules).extend(rules)
        matcher = (
            CodexMatcher((), rules, self.executables) if is_caseless else CodexMatcher(rules, (), self.executables)
        )
        for example in _parse_examples(match, "match"):
            _require(
                matcher.decide_arguments(example).rule, f"the `match` example `{' '.join(example)}` does not match"
            )
        for example in _parse_examples(not_match, "not_match"):
            _require(
                not matcher.decide_arguments(example).rule, f"the `not_match` example `{' '.join(example)}` matches"
            )

    def _create_rule(self, prefix: tuple[str, ...], effect: Effect, *, is_caseless: bool) -> PermissionRule:
        words = [word.encode(errors="replace").decode() for word in prefix]
        scope = Glob(join_arguments(words, is_caseless=is_caseless), ARGUMENTS)
        return PermissionRule(f"prefix_rule({' '.join(words)})", effect, SHELL, "shell", scope, location=self._location)

    def _add_network_rule(self, host: object, protocol: object, decision: object, justification: object = None) -> None:
        name = _convert(host, str, "host").strip()
        _require(re.fullmatch(r"[^\s*/?#]+", name), "`host` must be one host name, without a scheme, path or wildcard")
        _require(protocol in _PROTOCOLS, "`protocol` must be http, https, socks5_tcp or socks5_udp")
        _require(decision in (*_EFFECTS, "deny"), "`decision` must be allow, prompt, forbidden or deny")
        _require(justification is None or str(justification).strip(), "`justification` is empty")
        if decision == "allow":
            self.allowed_hosts.append((self._location, name))

    def _add_host_executable(self, name: object, paths: object) -> None:
        program, program_paths = _convert(name, str, "name"), _convert(paths, list[str], "paths")
        _require(program and "/" not in program, "`name` must be a program name without a directory")
        for path in program_paths:
            is_windows_path = path[1:2] == ":"
            is_valid = is_windows_path or (path.startswith("/") and path.endswith(f"/{program}"))
            _require(is_valid, f"each of `paths` must be an absolute path to `{program}`")
        self.executables[program] = program_paths


def _parse_examples(examples: object, name: str) -> Iterator[list[str]]:
    for example in _convert(examples, list[str | list[str]], name):
        try:
            arguments = shlex.split(example) if isinstance(example, str) else example
        except ValueError:
            raise _PolicyError(f"a `{name}` example has invalid shell syntax") from None
        _require(arguments, f"a `{name}` example is empty")
        yield arguments
