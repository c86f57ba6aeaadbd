"""Example values, signed links and plain settings are not reported, and the nearest real credential is."""

import pytest

SECRET_OBJECT = "kind: Secret\nstringData:\n  "
# The file name, text that is no credential, and similar text that is one.
CASES = {
    "docstring": ("a.py", 'def f():\n    """Call f(password="winter2031")."""', 's = """f(password="winter2031")"""'),
    "generated value in a docstring": ("a.py", '"""f(password="sunshine1")"""', '"""f(api_key="<<alnum:32>>")"""'),
    "doc comment": ("a.ts", '/**\n * f({ password: "winter2031" })\n */', '// f({ password: "winter2031" })'),
    "Rust doc comment": ("a.rs", '/// let password = "winter2031";\nfn f() {}', 'const PASSWORD: &str = "winter2031";'),
    "sample user": (
        "a.py",
        'login = {"user": "bob@example.com", "password": "newpassword123"}',
        'login = {"user": "admin@example.com", "password": "winter2031"}',
    ),
    "module path": ("a.py", 'lazy = {"ResetPassword": ".reset_form"}', 'login = {"DbPassword": "reset.form9"}'),
    "product name": ("a.ts", 'const names = { OnePassword: "1password" };', 'const a = { DbPassword: "1password" };'),
    "signed link": (
        "a.json",
        '{"image": "https://cdn.acme.io/a%2Fb.png?alt=media&token=<<alnum:32>>"}',
        '{"image": "https://api.acme.io/chart.png?api_key=<<alnum:32>>"}',
    ),
    "signed document": ("a.csv", "https://a.io/a.pdf?token=<<alnum:32>>", "https://a.io/mcp/sse?token=<<alnum:32>>"),
    "setting in a secret object": ("a.yaml", SECRET_OBJECT + "BROWSER: chromium", SECRET_OBJECT + "DSN: <<alnum:32>>"),
    "constant in a secret object": (
        "a.yaml",
        SECRET_OBJECT + "LLM_KEY: GPT_4",
        SECRET_OBJECT + "DB_PASSWORD: marigold",
    ),
    "route": ("a.py", 'RESET_PASSWORD = "auth/reset"', 'ROOT_PASSWORD = "office-gateway"'),
    "object name": ("a.yaml", "imagePullSecret: regcred", "clientSecret: marigold"),
    "Ethereum address": ("a.py", 'USDC_TOKEN = "0x<<hex:40>>"', 'PRIVATE_KEY = "0x<<hex:64>>"'),
    "annotation": (
        "a.py",
        'api_key: Annotated[str, Field(description="Like k3y-4711-a9Zx")]',
        'api_key: Annotated[str, Field(default="<<alnum:32>>")]',
    ),
    "XML attributes": ("a.xml", '<add key="Region" value="<<alnum:32>>"/>', '<add key="ApiKey" value="<<alnum:32>>"/>'),
    "Terraform variable": (
        "a.tf",
        'variable "db_password" {\n  type = string\n}\nvariable "zone" {\n  default = "<<alnum:14>>"\n}',
        'variable "db_password" {\n  type = string\n  default = "<<alnum:14>>"\n}',
    ),
    "build value": ("Dockerfile", "RUN SECRET_KEY=build-only make", "ENV SECRET_KEY=office-gateway"),
}


@pytest.mark.parametrize("case", CASES)
def test_only_the_credential_is_reported(scan, case):
    name, example, credential = CASES[case]
    report = scan({f"first/{name}": example, f"second/{name}": credential}, "--select", "secret")
    assert [finding["path"] for finding in report["findings"]] == [f"second/{name}"]
