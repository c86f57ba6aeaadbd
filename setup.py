"""Ship `rules/` and `schemas/` inside `auditor`; pyproject.toml cannot both find packages and map directories."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["auditor", "auditor.*"]), "auditor.rules", "auditor.schemas"],
    package_dir={"auditor": "auditor", "auditor.rules": "rules", "auditor.schemas": "schemas"},
    package_data={"": ["py.typed", "*.json", "*.toml", "*/*.toml", "templates/*"]},
    include_package_data=False,
)
