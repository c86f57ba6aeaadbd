"""Generates token-shaped values, and writes them into the file formats and encodings that agents produce."""

import base64
import gzip
import json
import random
import re
import sqlite3
import string
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "url64": ALNUM + "-_",
    "base64": ALNUM + "+/",
    "base32": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "digits": string.digits,
    "letters": string.ascii_letters,
}
UUID = "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}"
# `{crc}` is the checksum of the 30 characters before it.
SHAPES = [
    "sk-ant-api03-{url64:93}AA", "sk-ant-admin01-{url64:93}AA", "sk-ant-oat01-{url64:95}", "sk-ant-ort01-{url64:95}",
    "sk-proj-{url64:74}T3BlbkFJ{url64:74}", "sk-svcacct-{url64:58}T3BlbkFJ{url64:58}",
    "sk-admin-{url64:20}T3BlbkFJ{url64:20}", "sk-{alnum:20}T3BlbkFJ{alnum:20}", "sk-or-v1-{hex:64}", "AIza{url64:35}",
    "AQ.Ab8RN6{url64:44}", "gsk_{alnum:52}", "xai-{alnum:80}", "hf_{alnum:34}", "api_org_{alnum:34}", "pplx-{alnum:48}",
    "r8_{alnum:37}", "ABSK{base64:130}==", "bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t{base64:300}",
    "tgp_v1_{url64:43}", "csk-{alnum:48}", "nvapi-{url64:64}", "fw_{alnum:24}", "vck_{url64:56}",
    "tfy_va_bot_{alnum:32}", "tfy_pat_laptop_{alnum:32}", "tvly-{alnum:32}", "tvly-dev-{url64:32}", "fc-{hex:32}",
    "e2b_{hex:40}", "sk_e2b_{hex:40}", "dtn_{hex:64}", "lsv2_pt_{hex:32}_{hex:10}", f"sk-lf-{UUID}",
    "pcsk_{alnum:6}_{alnum:63}", "BSA{url64:28}", "apify_api_{alnum:36}", "bb_live_{url64:27}", "sk_{hex:48}",
    "wandb_v1_{alnum:77}", "lin_api_{alnum:40}", "ntn_{digits:11}{alnum:35}", "xoxb-{digits:12}-{digits:13}-{alnum:24}",
    "xoxp-{digits:12}-{digits:12}-{digits:13}-{alnum:32}", "xapp-1-A0{base32:9}-{digits:13}-{hex:64}",
    "xoxe.xoxb-1-{alnum:164}", "xoxc-{digits:12}-{digits:13}-{digits:13}-{hex:64}",
    "https://hooks.slack.com/services/T0{base32:9}/B0{base32:9}/{alnum:24}", "M{url64:25}.{url64:6}.{url64:38}",
    "https://discord.com/api/webhooks/{digits:19}/{url64:68}", "{digits:10}:A{url64:34}", "ghp_{alnum:30}{crc}",
    "ghs_{alnum:30}{crc}", "github_pat_{alnum:22}_{alnum:59}", "glpat-{url64:20}", "npm_{alnum:30}{crc}",
    "pypi-AgEIcHlwaS5vcmc{url64:150}", "dckr_pat_{url64:27}", "AKIA{base32:16}", "{alnum:3}8Q~{url64:34}",
    "sk_live_{alnum:99}", "rk_test_{alnum:24}", "sb_secret_{url64:31}", "sbp_{hex:40}", "phx_{url64:47}",
    "sntryu_{hex:64}", "sntrys_eyJpYXQiO{base64:100}=_{base64:43}", "eyJhbGciOiJIUzI1NiJ9.eyJ{url64:60}.{url64:43}",
]  # fmt: skip


def make_token(shape: str, generator: random.Random) -> str:
    token = re.sub(
        r"\{(\w+):(\d+)\}", lambda part: "".join(generator.choices(ALPHABETS[part[1]], k=int(part[2]))), shape
    )
    number, digits = zlib.crc32(token[4:34].encode()), string.digits + string.ascii_uppercase + string.ascii_lowercase
    return token.replace("{crc}", "".join(digits[number // 62**exponent % 62] for exponent in reversed(range(6))))


def _encode_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _format_record(text: str) -> str:
    return json.dumps({"role": "tool", "content": text}) + "\n"


def _create_database(text: str, *, in_log: bool = False) -> dict[str, bytes]:
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(sqlite3.connect(Path(directory, "memory.db"))) as connection,
    ):
        connection.execute(f"PRAGMA journal_mode = {'WAL' if in_log else 'DELETE'}")
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("CREATE TABLE semantic (subject TEXT, fact TEXT)")
        connection.executemany("INSERT INTO semantic VALUES ('deploy', ?)", [("uses Docker",), (text,)])
        connection.commit()
        return {file.name: file.read_bytes() for file in Path(directory).iterdir() if not file.name.endswith("-shm")}


def _create_database_with_split_token(token: str) -> dict[str, bytes]:
    """Return a database in which `token` spans a page boundary."""
    # A value of the same length that encodes its own offsets locates the start of the last page.
    offset_markers = "".join(f"{number:08}" for number in range(1500))
    last_page = _create_database(offset_markers)["memory.db"][-4096:]
    token_offset = offset_markers.index(last_page[4:28].decode()) - len(token) // 2
    files = _create_database(f"{'.' * (token_offset - 1)} {token} ".ljust(len(offset_markers), "."))
    assert token.encode() not in files["memory.db"]
    return files


# Each function returns files that contain `token`, never under a credential-like name, so only its shape can match.
CARRIERS = {
    "Python source": lambda token: {"agent.py": f'UPSTREAM = "{token}"\n'},
    "TypeScript source": lambda token: {"agent.ts": f"const client = connect('{token}');\n"},
    "TrueFoundry manifest": lambda token: {"service.yaml": f"type: service\nenv:\n  UPSTREAM: {token}\n"},
    "Kubernetes Secret, base64": lambda token: {
        "k8s.yaml": f"kind: Secret\ndata:\n  upstream: {_encode_base64(token)}\n"
    },
    "Dockerfile": lambda token: {"Dockerfile": f"FROM scratch\nENV UPSTREAM={token}\n"},
    "dotenv, hyphens in the key": lambda token: {".hermes-secrets.local": f"RUN-UPSTREAM={token}\n"},
    "JSON Lines, after `\\n`": lambda token: {"session.jsonl": _format_record(f"$ cat notes\n{token}\n")},
    "JSON Lines, `\\u` escapes": lambda token: {
        "session.jsonl": '{"content": "' + "".join(f"\\u{ord(character):04x}" for character in token) + '"}\n'
    },
    "JSON inside a JSON string": lambda token: {
        "session.json": _format_record(json.dumps({"stdout": f"done\n{token}"}).replace("/", "\\/"))
    },
    "SQLite row": lambda token: _create_database(f"the user said {token}"),
    "SQLite value across pages": _create_database_with_split_token,
    "SQLite write-ahead log": lambda token: _create_database(f"the user said {token}", in_log=True),
    "gzip-rotated log": lambda token: {"run.log.2.gz": gzip.compress(f"start\nsent {token}\n".encode(), mtime=0)},
    "base64": lambda token: {"session.jsonl": _format_record(_encode_base64(f"export UPSTREAM={token}\n"))},
    "base64, wrapped in lines": lambda token: {"run.log": base64.encodebytes(f"{'sent ' * 10}{token}\n".encode())},
    "base64 twice": lambda token: {"session.jsonl": _format_record(_encode_base64(_encode_base64(f"sent {token}")))},
    "percent-encoding": lambda token: {
        "run.log": "GET /v1?q=" + quote(f"use {token} now", safe="").replace("-", "%2D").replace("_", "%5F") + "\n"
    },
    "UTF-16": lambda token: {"run.log": f"The run started.\r\nIt sent {token} to the tool.\r\n".encode("utf-16")},
    "UTF-16 appended to UTF-8": lambda token: {"run.log": b"done\n" * 200 + f"sent {token}\r\n".encode("utf-16-le")},
    "a 3 MB line": lambda token: {"session.jsonl": _format_record(f"{'word ' * 400_000}{token} {'word ' * 200_000}")},
    "across the 4 MB read boundary": lambda token: {"run.log": "step 12\n" * (2**19 - 1) + f"{token}\n"},
}  # fmt: skip


def plant_token(directory: Path, carrier: str, token: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in CARRIERS[carrier](token).items():
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
