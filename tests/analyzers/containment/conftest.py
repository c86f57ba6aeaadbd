import re

import pytest


@pytest.fixture
def check(scan):
    """Audit `files`, in which `!rule-name` marks each line where that containment rule must report.

    Only the `rule_names` are compared, so a file without a marker asserts that they report nothing.
    """

    def check(files, rule_names, *arguments):
        marker, rules = re.compile(r" +!([a-z]+(?:-[a-z]+)+)(?= +!|$)", re.M), rule_names.split()
        expected = sorted(
            (f"containment/{rule}", f"{name}:{number}")
            for name, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            for rule in marker.findall(line)
        )
        unmarked = {name: marker.sub("", text) for name, text in files.items()}
        report = scan(unmarked, "--select", "containment", *arguments)
        assert [finding for finding in report.at() if finding[0].partition("/")[2] in rules] == expected
        assert scan({}, "--select", "containment", "--no-prefilter", *arguments) == report
        windows = {name: ("\ufeff" + text.replace("\n", "\r\n")).encode() for name, text in unmarked.items()}
        assert scan(windows, "--select", "containment", *arguments).at() == report.at()
        return report

    return check
