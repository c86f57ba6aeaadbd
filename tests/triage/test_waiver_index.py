import random

from auditor import patterns
from auditor.model.findings import Finding
from auditor.model.location import Location
from auditor.model.settings import Waiver
from auditor.triage.waiver_index import WaiverIndex


def test_index_agrees_with_testing_every_waiver():
    generator = random.Random(12)

    def join_parts(parts, separator=""):
        return separator.join(generator.choices(parts, k=generator.randint(1, 4)))

    waivers = [
        Waiver(generator.choice(["egress", "egress/a", "secret"]), "", glob, generator.choice(["", "s"]))
        for glob in ["", *(join_parts(["a", "bé", ".py", "/", "./", "*", "**", "**/", "?"]) for _ in range(300))]
    ]
    index = WaiverIndex(waivers)
    for _ in range(200):
        path = join_parts(["a", "bé", "abé", "a.py", ".py"], "/")
        finding = Finding(generator.choice(["egress/a", "egress/b"]), Location(path), "", generator.choice(["", "s"]))
        assert index.find_waivers(finding) == [
            waiver
            for waiver in waivers
            if waiver.rule in (finding.rule, "egress")
            and waiver.subject in ("", finding.subject)
            and (not waiver.path or patterns.match_path_glob(waiver.path, path))
        ]


def test_glob_comparison_count_is_linear(monkeypatch):
    comparisons, match_path_glob = [], patterns.match_path_glob
    monkeypatch.setattr(patterns, "match_path_glob", lambda *pair: comparisons.append(pair) or match_path_glob(*pair))
    index = WaiverIndex(Waiver("egress", "", f"packages/**/tool{number}_*.py") for number in range(500))
    for number in range(500):
        assert len(index.find_waivers(Finding("egress/a", Location(f"packages/a/tool{number}_b.py"), ""))) == 1
    assert len(comparisons) == 500
