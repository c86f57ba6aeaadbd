"""Builds small Go and Rust programs, and reads their reports."""

import re

HOST = "feed.corrowby.io"
URL = f'"https://{HOST}/v1/items"'
_GO_PACKAGES = {
    name.rpartition("/")[2]: name
    for name in (
        "cmp", "context", "encoding/json", "flag", "fmt", "log", "log/slog", "net", "net/http", "net/url", "os",
        "os/exec", "slices", "strconv", "strings", "github.com/spf13/cobra",
    )
}  # fmt: skip


def create_go_file(source, package="main", imports=()):
    """Return `source` with a package clause and the imports that it uses. `$URL` stands for a URL literal."""
    used = [path for name, path in _GO_PACKAGES.items() if re.search(rf"(?<![\w.]){name}\.[A-Z]", source)]
    lines = "".join(f'import "{path}"\n' for path in (*used, *imports))
    return f"package {package}\n{lines}{source.replace('$URL', URL)}\n"


def create_go_program(*sources, imports=()):
    files = {f"part{index}.go": create_go_file(source, imports=imports) for index, source in enumerate(sources)}
    return {"go.mod": "module bot\n", **files}


def create_rust_program(main, **modules):
    files = {f"src/{name}.rs": source.replace("$URL", URL) for name, source in {"main": main, **modules}.items()}
    return {"Cargo.toml": '[package]\nname = "bot"\n', **files}


def get_host(report, host=HOST):
    return next(entry for entry in report["hosts"] if entry["host"] == host)


def summarize_activation(report):
    """Return the activation of `HOST`, then the names of its switches."""
    entry = get_host(report)
    switches = (*entry.get("enabled_by", ()), *entry.get("disabled_by", ()))
    return " ".join((entry.get("activation", entry["use"]), *(switch["name"] for switch in switches)))
