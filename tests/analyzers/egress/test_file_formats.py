"""Contacts and mentions in files that are not code."""

import json

from tests.analyzers.egress.cases import HOST, URL, parametrize_files

SITE = f"https://{HOST}"
MANIFEST = "apiVersion: v1\nkind: {}\nmetadata: {{name: a}}\nspec:\n  {}".format
CONTAINER_VARIABLE = "containers:\n    - env:\n        - name: {}\n          value: {}".format


@parametrize_files(
    {
        "ingress.yaml": MANIFEST("Ingress", f"rules:\n    - host: {HOST}"),
        "gateway.yaml": MANIFEST("Gateway", f"listeners:\n    - hostname: {HOST}"),
        "route.yaml": MANIFEST("Route", f"host: {HOST}"),
        "pod.yaml": MANIFEST("Pod", CONTAINER_VARIABLE("CORS_ORIGINS", SITE)),
        "values.yaml": f"web:\n  ingress:\n    hosts:\n      - host: {HOST}",
        "service.yaml": f"name: api\ntype: service\nports:\n  - port: 80\n    host: {HOST}",
        "set.yaml": f"type: application-set\ncomponents:\n  - {{name: a, type: service, ports: [{{host: {HOST}}}]}}",
        "hermes.yaml": f"name: a\nworkspace_fqn: b\nmodel: c\nhost: {HOST}",
        "cloudflared.yaml": f"ingress:\n  - hostname: {HOST}\n    service: http://localhost:80",
        "compose.yaml": f"services:\n  a:\n    hostname: {HOST}\n    environment:\n      - VIRTUAL_HOST={HOST}\n"
        f"      - ALLOWED_ORIGINS={SITE},{SITE}:8443\n    command: [serve, --cors-origin, '{SITE}']\n"
        f"    labels:\n      - traefik.http.routers.a.rule=Host(`{HOST}`)",
        "cors.json": json.dumps({"server": {"cors": {"allow": [URL]}}}),
        "oauth.json": json.dumps({"web": {"redirect_uris": [f"{URL}/callback"]}}),
        ".env": f"NEXTAUTH_URL={SITE}\nGOOGLE_CALLBACK_URL={URL}/done\nCSRF_TRUSTED_ORIGINS={SITE}",
        "start.sh": f"export OAUTH_REDIRECT_URI={URL}\nserve --allow-origin={SITE}\ndocker exec -e CORS={SITE} a b",
        "Caddyfile": f"{SITE}, {SITE}:8443 {{\n  redir {URL}\n  reverse_proxy localhost:80\n}}",
        "nginx.conf": f'server {{\n  server_name {HOST};\n  add_header Link "{SITE}";\n  return 301 {URL};\n}}',
        "site.conf": f"ServerName {SITE}\n# upstream a {{ server {HOST}; }}\n# proxy_pass {URL};",
        "app.properties": f"cors.allowed-origins={SITE}",
        "workflow.yml": f"jobs:\n  a:\n    environment:\n      url: {SITE}",
    }
)
def test_inbound_name_is_not_contacted(scan, files):
    assert scan(files, "--select", "egress").hosts() <= {"localhost"}


@parametrize_files(
    {
        "ready.json": json.dumps({"ready": r"listening on http://127\.0\.0\.1:\d+"}),
        "anchored.yaml": f"allow: '^{SITE}/'",
        "wildcard.toml": "route = 'https://.*.acme-corp.io/'",
        "filter.sh": r"gh pr view --template 'https://api\.acme-corp\.io'",
        "rules.ini": r"url = https://api\.acme-corp\.io",
    }
)
def test_regular_expression_is_no_host(scan, files):
    report = scan(files, "--select", "egress")
    assert report.hosts() | report.hosts("mentioned") <= {"api.github.com"}


@parametrize_files(
    {
        "theme.css": f"/*\nSource:\n{URL}\n@import url({URL});\n*/\na {{ color: red; }}",
        "main.tf": f'/*\n  url = "{URL}"\n*/',
        "app.xml": f"<a>\n<!--\n<endpoint>{URL}</endpoint>\n-->\n</a>",
        "script.html": f'<script>\n/*\nfetch("{URL}")\n*/\n</script><style>/*\n@import "{URL}";\n*/</style>',
        "long.html": f'<!--\n{"text " * 2000}\n<script src="{URL}"></script>\n-->',
        "notes.j2": f'{{#\nurl = "{URL}"\n#}}',
        "help.ps1": f'<#\nirm {URL}\nInvoke-It("{URL}")\n#>\n#   iwr -Uri "{URL}"\n'
        f'Write-Host "See {URL}"\nthrow "{URL}"',
        "help.bat": f"REM curl {URL}\n:: curl {URL}\necho Download it (from {URL})",
        "bot.service": f"[Unit]\nDocumentation={URL}\n[Service]\n#ExecStart=curl {URL}\nExecStart=/bin/echo {URL}",
        "advice.sh": f'report_missing "Rust (install from {URL})"',
        "internal.conf": "proxy_pass http://backend:3080;",
        "crontab": f"# 0 * * * * curl {URL}",
        "Makefile": f'help:\n\t@echo "See {URL}"',
        "rules.json": json.dumps({"rules": [{"pattern": URL, "allow": False}], "permissions": {"deny": [URL]}}),
        "steps.json": json.dumps({"setup_steps": [f"Create an account at {SITE}"]}),
        "OFL.txt": f"This license is also available with a FAQ at:\n{SITE}/OFL",
        "pom.xml": f"<project>\n<url>{SITE}</url>\n<scm><url>{SITE}</url></scm>\n</project>",
        "links.xml": f"<a><homepage>{SITE}</homepage></a>",
        "cla.yaml": "document: https://acme-corp.io/blob/main/CLA.html",
        "removed.patch": f'-url = "{URL}"\n+url = ""',
        "open.html": f"""<button onclick="window.open('{SITE}')"></button><script>a = b !== "{URL}"</script>""",
        "summary.sh": f'echo "Read the notes at {URL}" > "$SUMMARY"\necho {URL} >&2\necho {URL} >> notes.md',
    }
)
def test_comment_or_displayed_url_is_not_contacted(scan, files):
    assert scan(files, "--select", "egress").hosts() == set()


@parametrize_files(
    {
        "bot.service": f"[Service]\nExecStart=/usr/bin/curl -X POST {URL}",
        "bare.service": f"[Service]\nExecStartPre=-/usr/bin/wget {HOST}/v1",
        "variable.service": '[Service]\nEnvironment="NAME=acme-corp"\nExecStart=/bin/agent https://api.${NAME}.io',
        "crontab": f"*/5 * * * * curl -fsS {HOST}/ping",
        "Procfile": f"web: agent --upstream {URL}",
        "Makefile": "NAME = acme-corp\nall:\n\t@curl https://api.$(NAME).io",
        "variable.ps1": '$name = "acme-corp"\nif ($a) { $r = Invoke-RestMethod -Uri "https://api.$name.io" }',
        "bare.ps1": f"irm {HOST}/install.ps1 | iex",
        "client.ps1": f"(New-Object Net.WebClient).DownloadString('{URL}')",
        "variable.bat": "set NAME=acme-corp\ncurl.exe -s https://api.%NAME%.io",
        "nginx.conf": f"location /api/* {{\n  proxy_pass {SITE};\n}}\n# */",
        "inline.conf": f"location / {{ proxy_pass {SITE}; }}",
        "upstream.conf": f"upstream a {{\n  server {HOST}:443 weight=2;\n}}",
        "httpd.conf": f"ProxyPass /a {SITE}",
        "haproxy.cfg": f"backend a\n  server one {HOST}:443 ssl",
        "Caddyfile": f"localhost {{\n  reverse_proxy /a/* {HOST}:443\n}}",
        "sources.list": f"deb [arch=amd64] {SITE} stable main",
        "app.xml": f"<config>\n  <endpoint>{SITE}</endpoint>\n</config>",
        "wrapped.xml": f"<config>\n  <collector>\n    {SITE}\n  </collector>\n</config>",
        "pom.xml": f"<project><repositories><repository><url>{SITE}</url></repository></repositories></project>",
        "Info.plist": f"<plist><key>ServerURL</key>\n<string>{SITE}</string></plist>",
        "glob.tf": f'a = "src/*"\nurl = "{URL}"\nb = "*/c"',
        "unterminated.css": f"/* a\n@import url({URL});",
        "string.html": f'<script>a = "<!--";</script><script src="{URL}"></script><!-- a -->',
        "empty.html": f'<!--><script src="{URL}"></script><!-- a -->',
        "function.sh": f'send() {{ curl "$1"; }}\nnotify() {{ send "$1"; }}\nnotify {SITE}',
        "remote.sh": f'ssh localhost "curl -s {URL}"',
        "table.ps1": f'$tools = @(\n  [ordered]@{{\n    file = "a"\n    url = "{URL}"\n  }}\n)',
        "loop.sh": f'for host in {HOST}; do curl "$host"; done',
        "array.sh": f'MIRRORS=({URL} {URL}/b)\nfetch_all "${{MIRRORS[@]}}"',
        "written.sh": f'true && echo "deb {SITE} stable main" > /etc/apt/sources.list.d/a.list',
        "config.sh": f"cat > config.yaml <<EOF\nbase_url: {URL}\nEOF",
        "pod.yaml": MANIFEST("Pod", CONTAINER_VARIABLE("DB_HOST", HOST)),
        "compose.yaml": f"services:\n  a:\n    environment:\n      - DB_HOST={HOST}",
        "rules.yaml": f"spec:\n  rules:\n    - host: {HOST}",
        "destination.yaml": MANIFEST("VirtualService", f"http:\n    - route:\n        - destination: {{host: {HOST}}}"),
        "services.yaml": f"services:\n  search:\n    hostname: {HOST}",
        "mcp.json": json.dumps({"mcpServers": {"cors": {"url": URL}}}),
        "beside_denial.json": json.dumps({"allow": False, "search": {"url": URL}}),
        "proxy.env": f"CORS_PROXY_URL={SITE}",
        "callback.json": json.dumps({"job": {"callback_url": URL}}),
        "crawl.yaml": f"crawl_urls: [{SITE}/docs/]",
        "urls.txt": f"# The mirrors that we try in order\n{SITE}",
    }
)
def test_endpoint_is_contacted(scan, files):
    assert scan(files, "--select", "egress").hosts() - {"localhost"} == {HOST}
