import base64
import json
import random

import pytest

from benchmarks.planting import SHAPES, make_token
from tests.trees import expand_placeholders


def test_every_shape_is_found_whole_even_in_a_test(scan):
    generator = random.Random(1)
    tokens = [make_token(shape, generator) for shape in SHAPES for _ in range(5)]

    report = scan({"tests/data.txt": "".join(f"[{token}]\n" for token in tokens)}, "--select", "secret")

    assert [finding["line"] for finding in report["findings"]] == list(range(1, len(tokens) + 1))
    for finding in report["findings"]:
        assert finding["snippet"].replace("*", "").rstrip("]") in (
            "[", "[https://hooks.slack.com/services/", "[https://discord.com/api/webhooks/"
        )  # fmt: skip


def create_jwt(claims):
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "HS256"}, claims)]
    return ".".join([*parts, "<<url64:43>>"]).replace("=", "")


def create_private_key(line_break, label="RSA PRIVATE KEY"):
    return line_break.join([f"-----BEGIN {label}-----", *["<<base64:64>>"] * 5, f"-----END {label}-----"])


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (create_private_key("\n"), "private key"),
        (create_private_key("\r\n", "OPENSSH PRIVATE KEY"), "private key"),
        (create_private_key("\\n", "PRIVATE KEY"), "private key"),
        (create_private_key('\\n" +\n  "'), "private key"),
        (create_jwt({"role": "service_role"}), "JSON Web Token"),
        ("curl -H 'X: Bearer <<alnum:32>>'", "bearer token"),
        ("Authorization: Basic " + base64.b64encode(b"bot:winter-2031").decode(), "basic-auth password"),
        ("postgres://bot:winter-2031@db/main", "password in a URL"),
        ("redis://:p%40ssw0rd9@db", "password in a URL"),
        ("curl -u bot:winter-2031 localhost", "password"),
        ("curl -sS \\\n  --user='bot:winter-2031' localhost", "password"),
        ("curl localhost -u <<alnum:32>>:", "API key"),
        ("git clone https://<<alnum:32>>@localhost/r.git", "token in a URL"),
        ("https://<<hex:40>>:x-oauth-basic@localhost/r.git", "token in a URL"),
        ("sshpass -v -p 'winter-2031' ssh localhost", "password"),
        ("redis-cli -h localhost -a winter-2031 ping", "password"),
        ('run(["docker", "login", "-u", "bot", "-p", "winter-2031"])', "password"),
        ("echo 'machine localhost login bot password winter-2031' > ~/.netrc", "password"),
        ("$ cat ~/.pgpass\nlocalhost:5432:orders:bot:winter-2031", "password"),
        ("Authorization: Bearer app:<<alnum:40>>", "bearer token"),
        ("Authorization: Bearer sha256~<<alnum:43>>", "token"),
        ("Authorization: SSWS <<alnum:42>>", "credential"),
        ('{"Proxy-Authorization": "DeepL-Auth-Key <<hex:32>>:fx"}', "credential"),
        ('Authorization: Token token="<<alnum:20>>"', "credential"),
        ("Private-Lines: 1\r\n<<base64:48>>\r\nPrivate-MAC: <<hex:64>>", "private key"),
        ("https://api.telegram.org/bot<<digits:10>>:A<<url64:34>>/getMe", "Telegram bot token"),
        ("\x1b[32mgsk_<<alnum:52>>", "Groq API key"),
        ("deepseek: sk-<<hex:32>>", "DeepSeek API key"),
        ("kimi: sk-<<url64:48>>", "Moonshot API key"),
        ("MISTRAL_API_KEY=<<alnum:32>>", "Mistral API key"),
        ("CO_API_KEY=<<alnum:40>>", "Cohere API key"),
        ("aws_secret_access_key = <<base64:40>>", "AWS secret access key"),
        ('authDomain = "x.firebaseapp.com"\ngemini = "AIza<<url64:35>>"', "Google API key"),
        ('{"web": {"client_secret": "GOCSPX-<<url64:28>>"}}', "Google OAuth client secret"),
    ],
)
def test_credential_kind_is_reported(scan, text, kind):
    (finding,) = scan({"notes.txt": text}, "--select", "secret")["findings"]
    assert kind in finding["message"]


@pytest.mark.parametrize(
    "text",
    [
        'api_key = "phc_<<alnum:43>>"',
        'stripe_api_key = "pk_live_<<alnum:40>>"',
        'dsn = "https://<<hex:32>>@o1.ingest.sentry.io/2"',
        'const firebaseConfig = {apiKey: "AIza<<url64:35>>"}',
        '{"installed": {"client_secret": "GOCSPX-<<url64:28>>"}}',
        f'SUPABASE_KEY="{create_jwt({"role": "anon"})}"',
        'SEGMENT_WRITE_KEY="<<alnum:32>>"',
        'mixpanel_project_token = "<<hex:32>>"',
        "ghp_<<repeat:36:x>>",
        "gsk_<<repeat:4:0123456789abc>>",
        "AKIA<<base32:9>>EXAMPLE",
        "sk-proj-put-your-own-project-key-in-this-place-before-running",
        "npm_<<alnum:36>>",
        "https://localhost/a.png?X-Amz-Credential=AKIA<<base32:16>>%2F20310102%2Fus-east-1",
        "https://localhost/demo.mp4?jwt=" + create_jwt({"aud": "raw.githubusercontent.com"}),
        "whsec_" + base64.b64encode(b"signing key of the local runner").decode(),
        create_jwt({"sub": "bot"}).replace("<<url64:43>>", base64.b64encode(b"a signature in text!!").decode()),
        create_private_key("\n").replace("<<base64:64>>", "EXAMPLE<<base64:57>>", 1),
        'dsn = "https://<<hex:32>>@errors.acme.dev/12"',
        "sshpass -f secret.txt ssh -p 22022 localhost, or pass sshpass -p followed by the password",
        'docker login -p "$TOKEN" && docker run -p 8080:80a -u 1000:1000 app',
        "curl localhost && docker run -u 1000:1000 app",
        "Authorization: Negotiate <token> or Authorization: required for2 everything",
        "Private-Lines: 1\n<<repeat:48:x>>\nPrivate-MAC: <<hex:64>>",
        "task-<<alnum:48>> integrity sha512-<<base64:86>>== commit <<hex:40>>",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "postgres://user:password@localhost/db and https://bot:${TOKEN}@localhost",
    ],
)
def test_public_or_placeholder_value_is_not_reported(scan, text):
    assert scan({"notes.txt": text}, "--select", "secret").at() == []


def test_a_wrong_github_checksum_lowers_the_confidence(scan):
    valid_token = make_token("ghp_{alnum:30}{crc}", random.Random(1))
    report = scan({"notes.txt": f"{valid_token}\nghp_<<alnum:36>>\n"})
    assert [finding["confidence"] for finding in report["findings"]] == ["high", "medium"]


def test_random_blobs_contain_no_secret(scan):
    noise = random.Random(1).randbytes(600_000)
    files = {"a.txt": base64.b64encode(noise), "b.txt": base64.urlsafe_b64encode(noise), "c.txt": noise.hex()}
    assert scan(files, "--select", "secret").at() == []


def test_two_secrets_on_a_line_have_their_own_columns(scan):
    token = expand_placeholders("gsk_<<alnum:52>>").decode()
    report = scan({"notes.txt": f"é {token} and {token}"})
    assert [finding["column"] for finding in report["findings"]] == [3, 64]
