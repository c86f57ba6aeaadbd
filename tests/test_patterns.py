import pytest

from auditor.patterns import match_path_glob


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("src/*.py", "src/a.py", True),
        ("src/*.py", "src/bot/a.py", False),
        ("src/*.py", "lib/src/a.py", False),
        ("src/**/a.py", "src/a.py", True),
        ("src/**.py", "src/bot/a.py", True),
        ("vendor", "lib/vendor/a.py", True),
        ("vendor", "lib/vendored/a.py", False),
        ("./vendor", "vendor/a.py", True),
        ("./vendor", "lib/vendor/a.py", False),
        ("vendor/", "vendor", True),
        ("app/[id]/page.ts", "app/[id]/page.ts", True),
        ("app/[id]/page.ts", "app/i/page.ts", False),
        ("#notes", "#notes", True),
        ("!notes", "!notes", True),
    ],
)
def test_path_glob(glob, path, expected):
    assert match_path_glob(glob, path) is expected
