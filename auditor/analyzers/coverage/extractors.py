"""The extractors of the coverage family."""

from auditor.analyzers.coverage import git_attributes, inline_ignores, languages, nested_configs

EXTRACTORS = [
    inline_ignores.EXTRACTOR,
    git_attributes.POINTERS,
    git_attributes.ATTRIBUTES,
    *languages.EXTRACTORS,
    *nested_configs.EXTRACTORS,
]
