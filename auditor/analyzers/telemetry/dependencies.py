"""Telemetry SDKs that a project declares as dependencies."""

from collections.abc import Iterator

from auditor.catalog.advice import format_switch_advice
from auditor.catalog.network import load_vendors
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.facts import CoverageGap, Fact
from auditor.model.network import Telemetry
from auditor.project.dependencies import is_manifest, iterate_dependencies


def _extract_dependencies(context: FileContext) -> Iterator[Fact]:
    is_npm = context.file.name == "package.json"
    if context.file.format != "text" and context.document.error:
        yield CoverageGap(context.content.locate(context.document.error_offset), "unparsed", context.document.error)
    for dependency in iterate_dependencies(context.content):
        name, location = dependency.name, dependency.location
        for vendor in load_vendors():
            if (
                any(_is_in_module(name, package) for package in vendor.modules.get("javascript", ()))
                if is_npm
                else name in vendor.distributions
            ):
                detail = f"{name} ({vendor.name}) is declared as a dependency"
                yield Telemetry(
                    location,
                    vendor.id,
                    "dependency",
                    detail,
                    switch=format_switch_advice(vendor, "javascript" if is_npm else "python"),
                )


def _is_in_module(name: str, module: str) -> bool:
    module = module.removesuffix("/*")
    return name.startswith(module) and name[len(module) : len(module) + 1] in "./("


EXTRACTOR = FileExtractor(_extract_dependencies, is_manifest)
