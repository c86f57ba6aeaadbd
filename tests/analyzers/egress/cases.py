import pytest

HOST = "api.acme-corp.io"
URL = f"https://{HOST}/v1"
UNEXPECTED = "egress/unexpected-host"


def parametrize_files(cases):
    """Parametrize a test by `files`. Each of `cases` is `file name: text` or `label: {file name: text}`."""
    trees = [{name: case} if isinstance(case, str) else case for name, case in cases.items()]
    return pytest.mark.parametrize("files", trees, ids=list(cases))


def list_rules(report, prefix=""):
    return sorted({rule for rule, _ in report.at(prefix)})
