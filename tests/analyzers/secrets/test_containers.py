import base64
import gzip
import random
import sqlite3
from contextlib import closing

import pytest

from auditor.parsers.content import BLOCK_SIZE
from benchmarks.planting import CARRIERS, SHAPES, make_token, plant_token
from tests.trees import expand_placeholders, run_git

TOKEN = expand_placeholders("gsk_<<alnum:52>>").decode()


@pytest.mark.parametrize("carrier", CARRIERS)
def test_each_token_is_one_finding(tree, scan, carrier):
    generator = random.Random(carrier)
    shapes = generator.sample(SHAPES, 1 if "MB" in carrier or "pages" in carrier else 12)
    for number, shape in enumerate(shapes):
        plant_token(tree / f"case{number}", carrier, make_token(shape, generator))
    paths = sorted(tree.rglob("*"))

    report = scan({}, "--select", "secret")

    assert sorted(location.partition("/")[0] for _, location in report.at()) == sorted(
        f"case{n}" for n in range(len(shapes))
    )
    assert report.status == 1
    assert scan({}, "--select", "secret", "--no-prefilter") == report
    assert sorted(tree.rglob("*")) == paths


@pytest.mark.parametrize("carrier", [carrier for carrier in CARRIERS if "SQLite" in carrier])
def test_table_and_row_are_named(tree, scan, carrier):
    plant_token(tree, carrier, TOKEN)
    (finding,) = scan({})["findings"]
    assert "table semantic, row 2, column fact" in finding["message"]


def test_locked_database_with_unusual_tables(tree, scan):
    with closing(sqlite3.connect("app.db")) as connection:
        connection.executescript("""
            CREATE TABLE "a""b" (name TEXT PRIMARY KEY, password TEXT) WITHOUT ROWID;
            INSERT INTO "a""b" VALUES ('bot', 'winter-2031');
            CREATE VIEW endless AS WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT x FROM n;
            BEGIN EXCLUSIVE;
        """)
        (finding,) = scan({})["findings"]
    assert 'table a"b, row 1, column password' in finding["message"]


def test_deleted_row_is_still_found(tree, scan):
    plant_token(tree, "SQLite row", TOKEN)
    with closing(sqlite3.connect("memory.db")) as connection:
        connection.executescript("PRAGMA secure_delete = OFF; DELETE FROM semantic WHERE rowid = 2")
    (finding,) = scan({})["findings"]
    assert "outside any readable row" in finding["message"]


def test_corrupt_database_is_a_coverage_gap_and_is_still_searched(scan):
    report = scan({"memory.db": b"SQLite format 3\0" + bytes(200) + TOKEN.encode()})
    assert report.at() == [("coverage/undecodable-file", "memory.db:1"), ("secret/in-state", "memory.db:1")]


def test_truncated_gzip_is_a_coverage_gap_and_is_still_searched(scan):
    compressed = gzip.compress(f"start\n{TOKEN}\n".encode() + random.Random(1).randbytes(9000).hex().encode())
    assert scan({"a.gz": compressed[:-900]}).at() == [
        ("coverage/undecodable-file", "a.gz:1"),
        ("secret/in-source", "a.gz:2"),
    ]


def test_gzip_expansion_is_limited(scan):
    assert scan({"a.gz": gzip.compress(b"\n" * (1 << 20)) * 200}).at() == [("coverage/over-limit", "a.gz:1")]


@pytest.mark.parametrize("prefix_length", range(30, 33))
def test_base64_that_starts_with_binary(scan, prefix_length):
    blob = base64.b64encode(b"\xfe" * prefix_length + TOKEN.encode())
    assert scan({"a.txt": blob}).at() == [("secret/in-source", "a.txt:1")]


def test_repeats_are_counted(scan):
    findings = scan({"run.log": f"{TOKEN}\n" * 500})["findings"]
    assert [finding["count"] for finding in findings] == [1] * 9 + [491]


@pytest.mark.parametrize("carrier", [carrier for carrier in CARRIERS if "SQLite" in carrier or "gzip" in carrier])
def test_carrier_is_read_from_the_index(tree, scan, carrier):
    plant_token(tree / "agents", carrier, TOKEN)
    run_git("init")
    run_git("add", "--all")
    on_disk = scan({}, "--select", "secret").at()
    for file in [file for file in (tree / "agents").rglob("*") if file.is_file()]:
        file.write_text("")

    assert [rule for rule, _ in on_disk] == ["secret/in-tracked-state", "secret/state-tracked"]
    assert scan({}, "--select", "secret", "--staged").at() == on_disk


@pytest.mark.parametrize("name", ["run.log", "run.log.gz"])
@pytest.mark.parametrize(
    ("first", "second", "line"),
    [
        ("- name: DB_PASSWORD", "  value: winter-2031", 3),
        ("-----BEGIN " + "PRIVATE KEY-----", "<<base64:64>>\n<<base64:64>>", 3),
        ("-----BEGIN " + "PRIVATE KEY-----\n<<base64:64>>", "<<base64:64>>", 3),
        ("gsk_<<alnum:52>>", "done", 2),
        ("done", "gsk_<<alnum:52>>", 3),
    ],
)
def test_secret_at_the_end_of_a_block_is_one_finding(scan, name, first, second, line):
    first, second = expand_placeholders(first), expand_placeholders(second)
    head = b" " * (BLOCK_SIZE - len(first) - 1) + b"\n" + first + b"\n"
    # The next line exceeds the rest of the block.
    tail = second + b" " * (1 << 20) + b"\n"
    data = gzip.compress(head, 1) + gzip.compress(tail, 1) if name.endswith(".gz") else head + tail
    assert scan({name: data}, "--select", "secret").at() == [("secret/in-source", f"{name}:{line}")]
