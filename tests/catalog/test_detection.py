"""A minimal use of each catalog row is detected, so that no row is unreachable data."""

import pytest

from auditor.catalog.network import load_sdks, load_vendors

EXTENSIONS = {"python": "py", "javascript": "js", "go": "go", "rust": "rs"}


def generate_usage(library, language):
    """Return a source file that imports the first module of `library` and calls its first name."""
    module = library.modules[language][0].replace("/*", "/client")
    name = library.names[0] if library.names else "create"
    arguments = [f'"{library.argument}"'] if library.argument else []
    if language == "rust":
        return f"pub fn start() {{ {module}::{name}(); }}".replace(".", "::")
    if language == "go":
        options = f"library.Options{{{library.option}: true}}" if library.option else ""
        return f'package usage\nimport library "{module}"\nfunc Start() {{ library.{name}({options}) }}\n'
    if library.option:
        arguments.append(f"{library.option}=True" if language == "python" else f"{{ {library.option}: true }}")
    statement = f"import {module} as library" if language == "python" else f'import * as library from "{module}";'
    return f"{statement}\nlibrary.{name}({', '.join(arguments)})\n"


def index_by_path(libraries, language):
    return {
        f"usage_{index}.{EXTENSIONS[language]}": library
        for index, library in enumerate(libraries)
        if language in library.modules
    }


@pytest.mark.parametrize("language", EXTENSIONS)
def test_each_sdk_implies_its_hosts(scan, language):
    sdks = index_by_path(load_sdks(), language)
    report = scan({path: generate_usage(sdk, language) for path, sdk in sdks.items()})
    detected = {(location["path"], entry["host"]) for entry in report["hosts"] for location in entry["locations"]}
    assert [(sdk.name, host) for path, sdk in sdks.items() for host in sdk.hosts if (path, host) not in detected] == []


@pytest.mark.parametrize("language", EXTENSIONS)
def test_each_vendor_is_reported(scan, language):
    vendors = index_by_path(load_vendors(), language)
    report = scan({path: generate_usage(vendor, language) for path, vendor in vendors.items()}, "--select", "telemetry")
    detected = {(finding["path"], finding["subject"]) for finding in report["findings"]}
    assert [vendor.name for path, vendor in vendors.items() if (path, vendor.id) not in detected] == []
