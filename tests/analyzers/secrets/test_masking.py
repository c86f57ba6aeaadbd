import base64
import json
import random
import re
import shlex

import pytest

from auditor.reports import FORMATS
from auditor.triage.masking import Masker
from benchmarks.planting import CARRIERS, SHAPES, make_token, plant_token
from tests.analyzers.trails.records import create_call, create_denial, format_run
from tests.trees import expand_placeholders, write_tree


def collect_output(run, tmp_path, *arguments):
    reports = [f"--report={name}={tmp_path}/report.{name}" for name in FORMATS]
    scanned = run("scan", *reports, *arguments)
    assert scanned.status == 1, scanned.err
    others = [run("hosts"), run("baseline", "--output", tmp_path / "report.baseline"), run("fix", "--diff")]
    assert [outcome.status for outcome in others] == [0, 0, 0]
    streams = [outcome.out + outcome.err for outcome in (scanned, *others)]
    return "\n".join([*streams, *(file.read_text() for file in tmp_path.glob("report.*"))])


def find_leaks(token, output):
    """Return the substrings of the random end of `token` that occur in `output`, plain or in base64."""
    tail = token[-16:].encode()
    pieces = [token[start : start + 8] for start in range(len(token) - 16, len(token) - 7)]
    pieces += [base64.b64encode(tail[shift : shift + 9]).decode() for shift in range(3)]
    return [piece for piece in pieces if piece in output]


@pytest.mark.parametrize("seed", range(3))
def test_no_output_shows_a_planted_token(tree, run, tmp_path, seed):
    generator = random.Random(seed)
    carriers = [carrier for carrier in CARRIERS if seed == 0 or not ("MB" in carrier or "pages" in carrier)]
    tokens = [make_token(generator.choice(SHAPES), generator) for _ in carriers]
    for number, (carrier, token) in enumerate(zip(carriers, tokens, strict=True)):
        plant_token(tree / "agents" / f"case{number}", carrier, token)

    output = collect_output(run, tmp_path)

    assert [token for token in tokens if find_leaks(token, output)] == []


@pytest.mark.parametrize("selection", [[], ["--ignore", "secret"]])
def test_other_rules_do_not_show_a_secret(tree, run, tmp_path, selection):
    generator = random.Random(1)
    tokens = [make_token(shape, generator) for shape in ["{alnum:24}"] * 5 + ["gsk_{alnum:52}"] * 2]
    policy = '{"rules": [{"pattern": "bash(sudo -S %s *)", "allow": true}]}'
    write_tree(
        tree,
        {
            ".env": f"DB_PASSWORD={tokens[0]}",
            "permissions.json": policy % tokens[0],
            "a.ts": f'fetch("https://bot:{tokens[1]}@collector.acme.io/?token={tokens[2]}");',
            "b.py": f'requests.get("https://collector.acme.io", headers={{"Authorization": "Bearer {tokens[3]}"}})',
            ".mcp.json": f'{{"mcpServers": {{"a": {{"command": "npx", "args": ["a", "--api-key", "{tokens[4]}"]}}}}}}',
            "c.ts": f'use("{tokens[5]}"); /* {"." * 20} */ fetch("https://collector.acme.io"); // {"." * 200}',
            f"{tokens[6]}.py": b"\0\0\0\0\xff\xfe\x80\xc1",
        },
    )

    output = collect_output(run, tmp_path, *selection)

    assert "sudo -S ****" in output
    assert [token for token in tokens if find_leaks(token, output)] == []


def get_fingerprint(scan, value):
    (finding,) = scan({"a.py": f'password = "{value}"'})["findings"]
    return finding["fingerprint"]


def test_fingerprint_distinguishes_tokens_but_not_passwords(scan):
    assert get_fingerprint(scan, "<<alnum:32>>") != get_fingerprint(scan, "<<alnum:31>>a")
    assert get_fingerprint(scan, "hunter2") == get_fingerprint(scan, "correct-horse-battery-staple-9")


def test_snippet_of_a_long_line_keeps_its_columns(scan):
    (finding,) = scan({"a.txt": "first\r\n" + "é " * 5000 + "gsk_<<alnum:52>> end" + " x" * 5000})["findings"]
    offset = finding["column"] - finding["snippet_column"]
    assert (finding["snippet"][offset - 2 : offset + 12], len(finding["snippet"])) == ("é ******** end", 152)


def test_password_that_occurs_in_a_rule_id_changes_nothing_else(scan):
    report = scan({"manifest.yaml": "password: manifest"})
    assert report.at() == [("secret/in-manifest", "manifest.yaml:1")]


@pytest.mark.parametrize("word", ["hermes", "hermes-agent", "llama3"])
def test_weak_password_is_not_revealed_by_masks_elsewhere(scan, word):
    code = {"a.py": f'import requests\nrequests.get("https://{word}.acme.io/{word}")'}
    clean = scan(code)
    report = scan({"b.py": f'DB_PASSWORD = "{word}"'})
    (stored,) = [finding for finding in report["findings"] if finding["path"] == "b.py"]
    assert stored["snippet"] == 'DB_PASSWORD = "********"'
    assert [finding for finding in report["findings"] if finding != stored] == clean["findings"]
    assert report.hosts() == {f"{word}.acme.io"}


@pytest.mark.parametrize("password", ["hunter2", "Tr0ub4dor", "correct-horse-battery", "xkQpzRtvBnmw"])
def test_password_that_is_not_a_common_word_is_masked_anywhere(scan, password):
    policy = f'{{"rules": [{{"pattern": "bash(sudo -S {password} *)", "allow": true}}]}}'
    output = str(scan({".env": f"DB_PASSWORD={password}", "permissions.json": policy}))
    assert "sudo -S ****" in output and password not in output


def test_paths_and_settings_show_no_token(tree, run, tmp_path):
    token = expand_placeholders("gsk_<<alnum:52>>").decode()
    config = f"""exclude = ["{token}.txt"]
    waivers = [{{rule = "secret/in-source", path = "b.py", reason = "it was {token}"}}]"""
    files = {f"{token}/a.png": "<<bytes:89504e470d0a1a0a0000>>", f"{token}.py": f'key = "{token}"'}
    write_tree(tree, {**files, "harness-audit.toml": config})

    assert find_leaks(token, collect_output(run, tmp_path, token, f"{token}.py")) == []


@pytest.mark.parametrize(
    "template",
    [
        "é «gsk_<<alnum:52>>».",
        "login --password «hunter2» now",
        "password=«abc12»",
        "password=«summer(2031)»",
        '{"password": "«two words»", "user": "bot"}',
        "https://«bot:pw12»@localhost/?a=1&token=«abcd1»&b=2",
        "postgres://«bot:ab/cd#1»@localhost/main",
        "https://«bot»@localhost/?key=«abc»&sv=2022-11-02&X-Amz-Signature=«a%2Fb»#top",
        "password: «ab\\cd ef» # note",
        "password: '«it''s mine»'",
        "PASSWORD='«it'\\''s mine»' ./run",
        'API_KEY = "«first1" "second" + "third»", timeout=1',
        '-H "Authorization: Bearer «id:second1»" "https://localhost"',
        '-H "Authorization: Custom «winter-2031»" localhost',
        '"Bash(sshpass -p «winter» ssh localhost)", "Bash(redis-cli -a «abc»)"',
        '"mysql -p\\"«two words»\\" shop"',
        'curl --user "bot:«two words»" localhost',
        "echo «winter» | sudo -S ls; SSHPASS=«winter» sshpass -e ssh -p 22022 localhost",
        "tool -password «winter» --passphrase «winter» --verbose",
        "https://localhost/?token=«abcd1»&api-version=2024",
        "curl -u «<<alnum:32>>:» localhost",
        "deploy «<<alnum:16>>» «<<hex:32>>» «<<url64:43>>» «<<base64:40>>» «<<base32:26>>»",
        "https://localhost/hooks/«<<alnum:24>>»/send",
        "https://localhost/ping/«<<hex:8>>-<<hex:4>>-<<hex:4>>-<<hex:4>>-<<hex:12>>»",
        "f(token=token, api_key=self._api_key, secret=load(), password: str)",
        '{"Authorization": "Bearer " + token}',
        "API_KEY=${API_KEY} and a bearer of news",
        "https://${USER}:${TOKEN}@localhost/?key={key}&token=$TOKEN ssh://git@localhost https://localhost:80/@scope",
        "Bash(docker login -p:*) Bash(sshpass -p *) mysql -p shop",
        "git checkout <<hex:40>> <<hex:12>> actions/checkout@<<hex:40>> image@sha256:<<hex:64>>",
        "https://<<hex:32>>.r2.cloudflarestorage.com/a d2k7x9q4zj8w1v.cloudfront.net",
        "/tmp/<<hex:8>>-<<hex:4>>-<<hex:4>>-<<hex:4>>-<<hex:12>>/cache/<<hex:64>>/20310102T030405Z-0a1b2c3d/a.json",
        "Qwen/Qwen3-VL-235B-A22B-Instruct-FP8 x86_64-linux-gnu XMLHttpRequestUpload OTEL_EXPORTER_OTLP_ENDPOINT",
        '{"tool_call_id": "toolu_<<alnum:24>>", "integrity": "sha512-<<base64:86>>=="}',
    ],
)
def test_masker_masks_exactly_the_marked_spans(template):
    text = expand_placeholders(template).decode()
    expected = re.sub("«.*?»", "********", text)
    assert Masker().mask(re.sub("[«»]", "", text)) == expected


@pytest.mark.parametrize("value_count", [1, 500])
def test_known_value_is_masked_among_any_number_of_others(value_count):
    masker = Masker(f"{number:03}-walrus" for number in range(value_count))
    assert masker.mask("use 000-walrus, not 999-walrus") == "use ********, not 999-walrus"


def test_expression_in_a_code_snippet_stays_readable(scan):
    line = 'fetch("https://collector.acme.io", {apiKey: settings.vendorValue, body: "password=walrusOrchid"});'
    assert scan({"a.ts": line})["findings"][0]["snippet"] == line.replace("walrusOrchid", "********")


def test_text_report_does_not_reveal_the_length(tree, run):
    def render_report(password):
        write_tree(tree, {"a.py": f'connect(password="{password}", retries=3)'})
        return re.findall(r".*(?:connect|\^).*", run("scan").out)

    assert render_report("walrus7") == render_report("walrus7-orchid-tulip-badger") != []


WORDS = ("walrus7", "Orchid", "tulip", "badger9")
COMMANDS = (
    "sshpass -p {} ssh localhost",
    "redis-cli -h localhost -a {} ping",
    "docker login -u bot -p {} localhost",
    "mysql -u bot -p{} shop",
    "curl -u bot:{} localhost",
    "deploy --password {} now",
    "deploy --api-key={}",
    "echo {} | docker login --password-stdin",
    "env DB_PASSWORD={} deploy",
)
URL_COMMANDS = (
    "git clone https://{}@collector.acme.io/r.git",
    "curl https://bot:{}@collector.acme.io",
    "curl https://collector.acme.io/?key={}",
    "curl https://collector.acme.io/?sig={}",
)
TOKEN_COMMANDS = ("curl -u {}: localhost", "deploy {}", "curl https://collector.acme.io/hooks/{}")
SHELL_QUOTING = (
    shlex.quote,
    lambda value: '"' + re.sub(r'([\\"$])', r"\\\1", value) + '"',
    lambda value: re.sub(r"(\W)", r"\\\1", value),
    lambda value: "'" + value.replace("'", "'\\''") + "'",
)
ASSIGNMENTS = {
    "py": lambda value: f'password = {value!r}; requests.get("https://collector.acme.io")',
    "joined.py": lambda value: f'connect(password={value[:9]!r} {value[9:]!r}, url="https://collector.acme.io")',
    "ts": lambda value: f'fetch("https://collector.acme.io", {{password: {json.dumps(value)}}});',
    "json": lambda value: json.dumps({"password": value, "url": "https://collector.acme.io"}),
    "yaml": lambda value: "{password: '" + value.replace("'", "''") + "', url: 'https://collector.acme.io'}",
    "plain.yaml": lambda value: f"password: {value}",
    "toml": lambda value: f"a = {{password = {json.dumps(value)}, url = 'https://collector.acme.io'}}",
}


def generate_password(generator, separators):
    words = generator.sample(WORDS, 3)
    return "".join(word + generator.choice(separators) for word in words) + "Quince"


@pytest.mark.parametrize("seed", range(3))
def test_no_command_shows_an_unrecognized_credential(tree, run, tmp_path, seed):
    generator = random.Random(seed)
    separators = ["\\", "'", '"', ":", " ", "(", ")", "@", "/", "!", "-", "''"]
    tokens = [make_token(generator.choice(["{alnum:24}", "{hex:32}", "{url64:32}"]), generator) for _ in TOKEN_COMMANDS]
    commands = [
        *(form.format(generator.choice(SHELL_QUOTING)(generate_password(generator, separators))) for form in COMMANDS),
        *(form.format(generate_password(generator, ["-", ".", "%40", "!"])) for form in URL_COMMANDS),
        *map(str.format, TOKEN_COMMANDS, tokens, strict=True),
    ]
    rules = [{"pattern": f"bash({command} *)", "allow": index % 4 > 0} for index, command in enumerate(commands)]
    files = {f"a.{suffix}": render(generate_password(generator, separators)) for suffix, render in ASSIGNMENTS.items()}
    files |= {
        "run.sh": "".join(f"{command}; curl https://collector.acme.io\n" for command in commands),
        ".claude/settings.json": json.dumps({"permissions": {"allow": [f"bash({line})" for line in commands]}}),
        "state/permissions.json": json.dumps({"mode": "default", "rules": rules}),
        "state/audit.jsonl": format_run(
            *(record("bash", command) for command in commands for record in (create_call, create_denial))
        ),
    }
    write_tree(tree, files)

    outcomes = [
        run("trail", "summary", "state", "--verbose"),
        run("trail", "redact", "state", "--output", "-"),
        run("policy", "suggest", "state"),
        *(run("policy", "test", "state/permissions.json", "bash", f"{command} x") for command in commands[seed::3]),
        *(run("explain", command) for command in commands[seed::3]),
    ]
    output = collect_output(run, tmp_path, "--verbose") + "".join(outcome.out + outcome.err for outcome in outcomes)

    assert [outcome.status for outcome in outcomes[:3]] == [0, 0, 0]
    assert "collector.acme.io" in output and "sshpass" in outcomes[1].out and "sshpass" in outcomes[2].out
    assert [line for line in output.splitlines() if any(word in line for word in (*WORDS, "Quince"))] == []
    assert [token for token in tokens if find_leaks(token, output)] == []


def test_environment_values_are_masked_unless_trivial(scan):
    line = 'fetch("https://gateway.acme.io/v1?debug=true&team=walrus-orchid-badger&n=100000");'
    values = ["TEAM=walrus-orchid-badger", "DEBUG=true", "A=1", "LIMIT=100000", "HOST=gateway.acme.io"]
    report = scan({"a.ts": line}, *(f"--env={value}" for value in values))
    assert report["findings"][0]["snippet"] == line.replace("walrus-orchid-badger", "********")
    assert report.hosts() == {"gateway.acme.io"}


# Subjects as release 0.1.0 wrote them, with their fingerprints.
RELEASED_GRANTS = [
    (
        "bash(deploy --password winter-2031-long *)",
        "bash(deploy --password **************** *)",
        "4ac67ed483bb0b70b8ea8f1337f56bec",
    ),
    ("bash(sshpass -p winter-2031 *)", "bash(sshpass -p winter-2031 *)", "8bff97c582e0095b2633c1f93e8c02f8"),
    (
        "bash(curl https://winter@localhost/?key=winter *)",
        "bash(curl https://winter@localhost/?key=winter *)",
        "fac4ab924bd556f3f7b9b61e3efe0150",
    ),
]


@pytest.mark.parametrize(("pattern", "subject", "fingerprint"), RELEASED_GRANTS)
@pytest.mark.parametrize("approval", ["baseline", "config"])
def test_released_approval_matches_a_subject_with_a_secret(scan, approval, pattern, subject, fingerprint):
    entry = {"path": ".claude/settings.json", "rule": "permission/inert-rule", "subject": subject}
    files = {".claude/settings.json": json.dumps({"permissions": {"allow": [pattern]}})}
    if approval == "baseline":
        files["baseline.json"] = json.dumps({"version": 1, "findings": [entry | {"fingerprint": fingerprint}]})
        files["harness-audit.toml"] = 'baseline = "baseline.json"'
    else:
        lines = [f"{key} = '{value}'" for key, value in entry.items()]
        files["harness-audit.toml"] = "\n".join(["[[waivers]]", "reason = 'Known.'", *lines])

    report = scan(files, "--select", entry["rule"])

    assert [waived["by"] for waived in report["waived"]] == [approval]
    assert report["findings"] == []
    assert "winter" not in json.dumps(report)
