"""Generates seeded multi-file programs in which values flow from sources through random steps to sinks.

Templates use uppercase placeholders. VALUE is the incoming expression, BODY is the single-line statement that consumes
PARAMETER, and SWITCH is an environment variable. The other placeholders become unique names that match `IDENTIFIER`.
"""

import random
import re
from itertools import count
from typing import NamedTuple

IDENTIFIER = re.compile(r"\bname\d+\b")
MODULES = ("main", "alpha", "beta", "gamma")
NAME_PLACEHOLDERS = ("FUNCTION", "METHOD", "CLASS", "PARAMETER", "CALLBACK", "VARIABLE", "FIELD")


class Step(NamedTuple):
    """`use` is an expression. `definition` declares the top-level FUNCTION, CLASS or VARIABLE that it needs."""

    use: str
    definition: str = ""


class Language(NamedTuple):
    extension: str
    # The import statement of each library name, and the template of a first-party import.
    library_imports: dict[str, str]
    import_template: str
    main_template: str
    route_template: str
    # Produce VALUE, which is evaluated in the module of the definition.
    source_steps: list[Step]
    # Evaluate to a string that starts with VALUE.
    value_steps: list[Step]
    # Run BODY with PARAMETER bound to VALUE.
    call_steps: list[Step]
    # Call steps that run BODY conditionally, by kind of condition.
    guard_steps: dict[str, list[Step]]
    sources: dict[str, list[str]]
    sinks: dict[str, list[str]]


def create_python_guards(condition, negation):
    return [
        Step("FUNCTION(VALUE)", f"def FUNCTION(PARAMETER):\n    if {condition}:\n        BODY"),
        Step("FUNCTION(VALUE)", f"def FUNCTION(PARAMETER):\n    if {negation}:\n        return\n    BODY"),
        Step(
            "FUNCTION(VALUE)",
            f"def CALLBACK():\n    return {condition}\ndef FUNCTION(PARAMETER):\n    if CALLBACK():\n        BODY",
        ),
    ]


def create_typescript_guards(condition, negation):
    header = "export function FUNCTION(PARAMETER: string)"
    return [
        Step("FUNCTION(VALUE)", f"{header} {{\n  if ({condition}) BODY;\n}}"),
        Step("FUNCTION(VALUE)", f"{header} {{\n  if ({negation}) return;\n  BODY;\n}}"),
        Step("FUNCTION(VALUE)", f"const CALLBACK = () => {condition};\n{header} {{\n  if (CALLBACK()) BODY;\n}}"),
    ]


PYTHON = Language(
    extension="py",
    library_imports={
        name: f"import {name}"
        for name in ("dataclasses", "flask", "httpx", "logging", "os", "requests", "shlex", "subprocess")
    },
    import_template="from {module} import {name}",
    main_template='def FUNCTION():\n    BODY\nif __name__ == "__main__":\n    FUNCTION()',
    route_template='VARIABLE = flask.Flask(__name__)\n@VARIABLE.post("/run")\ndef FUNCTION():\n    BODY',
    source_steps=[
        Step("VALUE"),
        Step("VARIABLE", "VARIABLE = VALUE"),
        Step("FUNCTION()", "def FUNCTION():\n    return VALUE"),
        Step("FUNCTION()", "def FUNCTION(PARAMETER=VALUE):\n    return PARAMETER"),
        Step('VARIABLE["first"]', 'VARIABLE = {"first": VALUE, "second": "text"}'),
        Step("CLASS.FIELD", "class CLASS:\n    FIELD = VALUE"),
        Step("CLASS().FIELD", "@dataclasses.dataclass\nclass CLASS:\n    FIELD: str = VALUE"),
    ],
    value_steps=[
        Step('(VALUE + "/items")'),
        Step('f"{VALUE}/items"'),
        Step('"{}/items".format(VALUE)'),
        Step("VALUE.strip()"),
        Step("FUNCTION(VALUE)", "def FUNCTION(PARAMETER):\n    VARIABLE = PARAMETER\n    return VARIABLE"),
        Step("FUNCTION(PARAMETER=VALUE)", 'def FUNCTION(*, PARAMETER):\n    return f"{PARAMETER}/v1"'),
        Step('FUNCTION(VALUE)["first"]', 'def FUNCTION(PARAMETER):\n    return {"first": PARAMETER, "second": 1}'),
        Step('FUNCTION(VALUE).get("first")', "def FUNCTION(PARAMETER):\n    return dict(first=PARAMETER)"),
        Step("FUNCTION(VALUE)[0]", "def FUNCTION(PARAMETER):\n    return [PARAMETER]"),
        Step("FUNCTION(VALUE)()", "def FUNCTION(PARAMETER):\n    return lambda: PARAMETER"),
        Step("CLASS(VALUE).FIELD", "@dataclasses.dataclass\nclass CLASS:\n    FIELD: str"),
        Step(
            "CLASS(VALUE).METHOD()",
            "class CLASS:\n    def __init__(self, PARAMETER):\n        self.FIELD = PARAMETER\n"
            "    def METHOD(self):\n        return self.FIELD",
        ),
    ],
    call_steps=[
        Step("FUNCTION(VALUE)", "def FUNCTION(PARAMETER):\n    BODY"),
        Step("FUNCTION([VALUE])", "def FUNCTION(VARIABLE):\n    for PARAMETER in VARIABLE:\n        BODY"),
        Step(
            "FUNCTION(VALUE)",
            "def FUNCTION(FIELD):\n    VARIABLE = []\n    VARIABLE.append(FIELD)\n"
            "    for PARAMETER in VARIABLE:\n        BODY",
        ),
        Step(
            "FUNCTION(VALUE)",
            'def FUNCTION(FIELD):\n    VARIABLE = {}\n    VARIABLE["first"] = FIELD\n'
            '    PARAMETER = VARIABLE["first"]\n    BODY',
        ),
        Step("FUNCTION(VALUE)()", "def FUNCTION(PARAMETER):\n    def CALLBACK():\n        BODY\n    return CALLBACK"),
        Step(
            "FUNCTION(VALUE)",
            "def CALLBACK(PARAMETER):\n    BODY\ndef METHOD(VARIABLE, FIELD):\n    VARIABLE(FIELD)\n"
            "def FUNCTION(FIELD):\n    METHOD(CALLBACK, FIELD)",
        ),
        Step(
            "CLASS(VALUE).METHOD()",
            "class CLASS:\n    def __init__(self, VARIABLE):\n        self.FIELD = VARIABLE\n"
            "    def METHOD(self):\n        PARAMETER = self.FIELD\n        BODY",
        ),
    ],
    guard_steps={
        "true": create_python_guards("True", "False"),
        "false": create_python_guards("False", "True"),
        "opt-in": [
            *create_python_guards('os.getenv("SWITCH")', 'not os.getenv("SWITCH")'),
            *create_python_guards('os.environ.get("SWITCH", "0") == "1"', '"SWITCH" not in os.environ'),
        ],
        "opt-out": [
            *create_python_guards('not os.getenv("SWITCH")', 'os.getenv("SWITCH")'),
            *create_python_guards('"SWITCH" not in os.environ', 'os.getenv("SWITCH", "").lower() in ("1", "true")'),
        ],
    },
    sources={
        "input": ['flask.request.json["line"]', 'flask.request.args.get("line")'],
        "credential": ['os.environ["OPENAI_API_KEY"]', 'os.getenv("GITHUB_TOKEN")'],
        "constant": ['"north"'],
    },
    sinks={
        "request": ["requests.get(VALUE)", "httpx.post(VALUE, json={})", 'requests.request("PUT", url=VALUE)'],
        "display": ["print(VALUE)", 'print("See", VALUE)', 'print(VALUE == "text")', 'print("a".startswith(VALUE))'],
        "shell": ["os.system(VALUE)", "subprocess.run(VALUE, shell=True)"],
        "quoted-shell": ['os.system("ls -- " + shlex.quote(VALUE))'],
        "log": ["logging.info(VALUE)", 'logging.warning("using %s", VALUE)'],
        "length-log": ["logging.info(len(VALUE))"],
    },
)
TYPESCRIPT = Language(
    extension="ts",
    library_imports={
        "axios": 'import axios from "axios";',
        "childProcess": 'import * as childProcess from "node:child_process";',
        "express": 'import express from "express";',
    },
    import_template='import {{ {name} }} from "./{module}";',
    main_template="function FUNCTION() {\n    BODY\n}\nFUNCTION();",
    route_template='const VARIABLE = express();\nVARIABLE.post("/run", (name0) => {\n    BODY\n});',
    source_steps=[
        Step("VALUE"),
        Step("VARIABLE", "export const VARIABLE = VALUE;"),
        Step("FUNCTION()", "export const FUNCTION = () => VALUE;"),
        Step("FUNCTION()", "export function FUNCTION(PARAMETER = VALUE) {\n  return PARAMETER;\n}"),
        Step("VARIABLE.FIELD", 'export const VARIABLE = { FIELD: VALUE, second: "text" };'),
        Step("new CLASS().FIELD", "export class CLASS {\n  FIELD = VALUE;\n}"),
    ],
    value_steps=[
        Step('(VALUE + "/items")'),
        Step("`${VALUE}/items`"),
        Step("VALUE.trim()"),
        Step("FUNCTION(VALUE)", "export const FUNCTION = (PARAMETER: string) => PARAMETER;"),
        Step("FUNCTION({ FIELD: VALUE })", "export const FUNCTION = ({ FIELD }: any) => `${FIELD}/v1`;"),
        Step("FUNCTION(VALUE).FIELD", "export const FUNCTION = (PARAMETER: string) => ({ FIELD: PARAMETER });"),
        Step("FUNCTION(VALUE)[0]", "export const FUNCTION = (PARAMETER: string) => [PARAMETER];"),
        Step("FUNCTION(VALUE)()", "export const FUNCTION = (PARAMETER: string) => () => PARAMETER;"),
        Step(
            "new CLASS(VALUE).METHOD()",
            "export class CLASS {\n  constructor(private FIELD: string) {}\n  METHOD() { return this.FIELD; }\n}",
        ),
    ],
    call_steps=[
        Step("FUNCTION(VALUE)", "export function FUNCTION(PARAMETER: string) {\n  BODY;\n}"),
        Step(
            "FUNCTION([VALUE])",
            "export function FUNCTION(VARIABLE: string[]) {\n  for (const PARAMETER of VARIABLE) BODY;\n}",
        ),
        Step("[VALUE].forEach(FUNCTION)", "export function FUNCTION(PARAMETER: string) {\n  BODY;\n}"),
        Step("FUNCTION(VALUE)()", "export const FUNCTION = (PARAMETER: string) => () => {\n  BODY;\n};"),
        Step(
            "new CLASS(VALUE).METHOD()",
            "export class CLASS {\n  FIELD: string;\n  constructor(VARIABLE: string) { this.FIELD = VARIABLE; }\n"
            "  METHOD() {\n    const PARAMETER = this.FIELD;\n    BODY;\n  }\n}",
        ),
    ],
    guard_steps={
        "true": create_typescript_guards("true", "false"),
        "false": create_typescript_guards("false", "true"),
        "opt-in": create_typescript_guards('process.env.SWITCH === "1"', "!process.env.SWITCH"),
        "opt-out": create_typescript_guards("!process.env.SWITCH", 'process.env.SWITCH === "1"'),
    },
    sources={
        "input": ["name0.body.line", "name0.query.line"],
        "credential": ["process.env.OPENAI_API_KEY", "process.env.GITHUB_TOKEN"],
        "constant": ['"north"'],
    },
    sinks={
        "request": ["fetch(VALUE)", "axios.post(VALUE, {})"],
        "display": ["console.log(VALUE)", 'console.log(VALUE === "text")'],
        "shell": ["childProcess.exec(VALUE)", "childProcess.execSync(VALUE)"],
        "quoted-shell": ['childProcess.execFile("ls", ["--", VALUE])'],
        "log": ["console.log(VALUE)", 'console.error("using", VALUE)'],
        "length-log": ["console.log(VALUE.length)"],
    },
)


def fill_template(template, **replacements):
    return re.sub(rf"\b(?:{'|'.join(replacements)})\b", lambda match: replacements[match[0]], template)


class ProgramBuilder:
    """Collects definitions by index in `MODULES`. A module imports only later ones, so there is no import cycle."""

    def __init__(self, language, seed):
        self.language, self.random = language, random.Random(seed)
        self.definitions = [[] for _ in MODULES]
        self.statements = []
        self._counter = count(1)
        self._defining_modules = {}
        self._shared_uses = {}

    def add_flow(self, source, sink_kind, guard_kind=None, *, switch=""):
        """Add a statement to the entry function that passes the expression `source` to a sink of `sink_kind`."""
        steps = self.random.choices(self.language.call_steps, k=self.random.randint(1, 2))
        if guard_kind:
            steps.append(self.random.choice(self.language.guard_steps[guard_kind]))
        self.random.shuffle(steps)
        sink = self.random.choice(self.language.sinks[sink_kind])
        self.statements.append(self._build_statement(0, source, steps, sink, switch))

    def define_source(self, expression):
        """Return an expression for the main module that evaluates to `expression`."""
        step, names = self.random.choice(self.language.source_steps), self._create_names()
        return self._define_step(self.random.randrange(len(MODULES)), step, names, VALUE=expression)

    def render_files(self, entry_template):
        body = (";" if self.language is TYPESCRIPT else "") + "\n    "
        entry = fill_template(entry_template, **self._create_names(), BODY=body.join(self.statements))
        files = {}
        for index, module in enumerate(MODULES):
            code = "\n".join([*self.definitions[index], *([entry] if index == 0 else [])])
            imports = [line for name, line in self.language.library_imports.items() if re.search(rf"\b{name}\b", code)]
            imports += [
                self.language.import_template.format(module=MODULES[self._defining_modules[name]], name=name)
                for name in dict.fromkeys(IDENTIFIER.findall(code))
                if self._defining_modules.get(name, index) != index
            ]
            files[f"{module}.{self.language.extension}"] = "\n".join([*imports, code, ""])
        return files

    def _create_names(self):
        return {placeholder: f"name{next(self._counter)}" for placeholder in NAME_PLACEHOLDERS}

    def _define_step(self, module_index, step, names, **replacements):
        """Add the definition of `step` to the module at `module_index`, and return its use."""
        if step.definition:
            self.definitions[module_index].append(fill_template(step.definition, **names, **replacements))
            self._defining_modules[names[re.search("FUNCTION|CLASS|VARIABLE", step.use)[0]]] = module_index
        return fill_template(step.use, **names, **replacements)

    def _build_value(self, value):
        """Wrap `value` in a value step. Flows share a step's function, so that each has several callers."""
        step = self.random.choice(self.language.value_steps)
        # The engine merges all instances of a class, so those are not shared.
        if step not in self._shared_uses or "CLASS" in step.use:
            self._shared_uses[step] = self._define_step(len(MODULES) - 1, step, self._create_names())
        return fill_template(self._shared_uses[step], VALUE=value)

    def _build_statement(self, module_index, value, steps, sink, switch):
        value = self._build_value(value) if self.random.random() < 0.6 else value
        if not steps:
            return fill_template(sink, VALUE=value)
        callee_index, names = self.random.randrange(module_index, len(MODULES)), self._create_names()
        body = self._build_statement(callee_index, names["PARAMETER"], steps[1:], sink, switch)
        return self._define_step(callee_index, steps[0], names, VALUE=value, BODY=body, SWITCH=switch)


class HostFlow(NamedTuple):
    host: str
    sink_kind: str
    guard_kind: str | None
    switch: str


def generate_egress_program(language, seed):
    """Return the files of a program with an entry point, and the flow of each host in it."""
    builder = ProgramBuilder(language, seed)
    kinds = [("request", guard_kind) for guard_kind in (None, None, *language.guard_steps)]
    kinds += [("display", None), ("display", None), ("display", "opt-in")]
    builder.random.shuffle(kinds)
    flows = [HostFlow(f"h{index}.norvane.io", *kind, f"BOT_SWITCH_{index}") for index, kind in enumerate(kinds)]
    for flow in flows:
        source = builder.define_source(f'"https://{flow.host}/api"')
        builder.add_flow(source, flow.sink_kind, flow.guard_kind, switch=flow.switch)
    manifest = {"package.json": '{"name": "bot", "bin": "main.ts"}'} if language is TYPESCRIPT else {}
    return builder.render_files(language.main_template) | manifest, flows


def generate_shell_program(language, seed):
    """Return the files of a server in which exactly two flows pass request data to a shell."""
    builder = ProgramBuilder(language, seed)
    for source_kind, sink_kind in [*[("input", "shell")] * 2, ("input", "quoted-shell"), ("constant", "shell")]:
        builder.add_flow(builder.random.choice(language.sources[source_kind]), sink_kind)
    return builder.render_files(language.route_template)


def generate_logging_program(language, seed):
    """Return the files of a program in which exactly two flows log a credential."""
    builder = ProgramBuilder(language, seed)
    for source_kind, sink_kind in [*[("credential", "log")] * 2, ("credential", "length-log"), ("constant", "log")]:
        builder.add_flow(builder.define_source(builder.random.choice(language.sources[source_kind])), sink_kind)
    return builder.render_files(language.main_template)
