import pytest

from tests.frontends.programs import HOST, create_go_file, create_go_program, get_host, summarize_activation

# Each program makes the request in an ordinary run, so `default` shows that the whole flow is resolved.
REQUESTS = {
    "raw string": ["func main() { http.Get(`https://feed.corrowby.io/a`) }"],
    "sprintf": ['const host = "feed.corrowby.io"\nfunc main() { http.Get(fmt.Sprintf("https://%s/v%d", host, 1)) }'],
    "sprintf with a constant": [
        'const form = "https://%s.corrowby.io"\nfunc main() { http.Get(fmt.Sprintf(form, "feed")) }'
    ],
    "sibling constant": ["const feed = $URL", 'func main() { http.Get(feed + "/a") }'],
    "sibling assignment": ["var feed string\nfunc main() { http.Get(feed) }", "func init() { feed = $URL }"],
    "method in another file": [
        "type client struct { base string; inner *http.Client }\nfunc main() { c := &client{base: $URL}; c.Run() }",
        "func (c *client) Run() { c.send() }",
        "func (c *client) send() { c.inner.Get(c.base) }",
    ],
    "embedded struct": [
        "type base struct{ feed string }\nfunc (b base) pull() { http.Get(b.feed) }\ntype app struct{ base }\n"
        "func main() { a := app{base: base{feed: $URL}}; a.pull() }"
    ],
    "interface": [
        "type puller interface{ pull() }\ntype feed struct{}\nfunc (feed) pull() { http.Get($URL) }\n"
        "func run(p puller) { p.pull() }\nfunc main() { run(feed{}) }"
    ],
    "first result": ["func get() (string, error) { return $URL, nil }\nfunc main() { u, _ := get(); http.Get(u) }"],
    "second result": ['func get() (string, string) { return "a", $URL }\nfunc main() { _, u := get(); http.Get(u) }'],
    "named result": ["func get() (u string) { u = $URL; return }\nfunc main() { http.Get(get()) }"],
    "goroutine": ["func main() { go func(u string) { http.Get(u) }($URL) }"],
    "init": ["func main() {}", "func init() { http.Get($URL) }"],
    "range over a slice": ["var feeds = []string{$URL}\nfunc main() { for _, u := range feeds { http.Get(u) } }"],
    "range over a map": ['func main() { for _, u := range map[string]string{"a": $URL} { http.Get(u) } }'],
    "elided literal": [
        "type mirror struct{ at string }\nfunc main() { for _, m := range []mirror{{at: $URL}} { http.Get(m.at) } }"
    ],
    "append": ["func main() { var all []string; all = append(all, $URL); http.Get(all[0]) }"],
    "defined type": ["type address string\nfunc main() { http.Get(string(address($URL))) }"],
    "functional option": [
        "type client struct{ base string }\ntype option func(*client)\n"
        "func withBase(u string) option { return func(c *client) { c.base = u } }\n"
        "func create(options ...option) *client { c := &client{}; for _, o := range options { o(c) }; return c }\n"
        "func main() { c := create(withBase($URL)); http.Get(c.base) }"
    ],
    "shadowed package": ["func main() { url, _ := url.Parse($URL); http.Get(url.String()) }"],
    "new request": ["func main() { http.NewRequestWithContext(context.TODO(), http.MethodGet, $URL, nil) }"],
    "dial": ['func main() { net.Dial("tcp", "feed.corrowby.io:443") }'],
    "process": ['func main() { exec.Command("curl", "-s", $URL).Run() }'],
    "process through a shared helper": [
        "func start(name string, words ...string) { exec.Command(name, words...) }\n"
        'func main() { start("xdg-open", "a.html"); start("curl", $URL) }'
    ],
    "PowerShell process": ['func main() { exec.Command("pwsh", "-c", "Start-Process", "curl", $URL).Run() }'],
    "started process": ['func main() { exec.Command("cmd", "/c", "start", "curl", $URL).Run() }'],
    "linker variable": ['var version = "devel"\nfunc main() { if version == "devel" { return }; http.Get($URL) }'],
    "break in a switch": ['func main() { switch os.Getenv("A") { case "": break }; http.Get($URL) }'],
    "decoded response": [
        "type reply struct{ OK bool }\n"
        "func main() { var r reply; json.Unmarshal(nil, &r); if !r.OK { return }; http.Get($URL) }"
    ],
    "new with a value": ["func main() { at := new(fmt.Sprint($URL)); http.Get(*at) }"],
    "new with a type": ["type feed struct{}\nfunc (*feed) pull() { http.Get($URL) }\nfunc main() { new(feed).pull() }"],
    "generic function": ["func pull[T any](u string) { http.Get(u) }\nfunc main() { pull[int]($URL) }"],
}
MENTIONS = {
    "printed": "const shop = $URL\nfunc main() { fmt.Println(shop) }",
    "logged": 'func main() { slog.Info("started", "site", $URL) }',
    "error": 'func check() error { return fmt.Errorf("see %s", $URL) }\nfunc main() { check() }',
    "sentence": 'func main() { os.WriteFile("a", []byte(fmt.Sprintf("Read %s first", $URL)), 0) }',
    "compared": "func main() { if strings.HasPrefix(os.Args[1], $URL) { return } }",
    "browser": (
        'func launch(u string) { exec.Command("xdg-open", u); exec.Command("cmd", "/c", "start", u) }\n'
        "func main() { launch($URL) }"
    ),
    "browser through a shared helper": (
        "func start(name string, words ...string) { exec.Command(name, words...) }\n"
        'func main() { start("xdg-open", $URL); start("git", "status") }'
    ),
    "unused": "const Old = $URL\nfunc main() {}",
    "comment": "/*\n$URL\n*/\nfunc main() {}",
    "other result": 'func get() (string, string) { return "a", $URL }\nfunc main() { u, _ := get(); http.Get(u) }',
}
COBRA = """
var root = &cobra.Command{Use: "bot", RunE: func(cmd *cobra.Command, args []string) error { %s; return nil }}
var login = &cobra.Command{Use: "login [name]", Run: func(cmd *cobra.Command, args []string) { %s }}
func init() { root.Flags().BoolP("offline", "o", false, ""); root.AddCommand(login) }
func main() { root.Execute() }
"""
ACTIVATIONS = {
    "opt-out": ('func main() { if os.Getenv("OFF") != "" { return }; http.Get($URL) }', "default OFF"),
    "opt-in": ('func main() { if os.Getenv("ON") == "1" { http.Get($URL) } }', "opt-in ON"),
    "lookup": ('func main() { if _, ok := os.LookupEnv("ON"); ok { http.Get($URL) } }', "opt-in ON"),
    "parsed boolean": (
        'func allowed() bool { if v, _ := strconv.ParseBool(os.Getenv("OFF")); v { return false }; return true }\n'
        "func main() { if allowed() { http.Get($URL) } }",
        "default OFF",
    ),
    "switch": ('func main() { switch os.Getenv("MODE") { case "a", "b": http.Get($URL) } }', "opt-in MODE"),
    "flag": ('func main() { sync := flag.Bool("sync", false, ""); if *sync { http.Get($URL) } }', "opt-in --sync"),
    "flag variable": (
        'var off bool\nfunc init() { flag.BoolVar(&off, "offline", false, "") }\n'
        "func main() { if !off { http.Get($URL) } }",
        "default --offline",
    ),
    "setting": (
        "type Config struct{ Share bool }\n"
        "func main() { var c Config; json.Unmarshal(nil, &c); if c.Share { http.Get($URL) } }",
        "opt-in Share",
    ),
    "root command": (
        COBRA % ('if off, _ := cmd.Flags().GetBool("offline"); !off { http.Get($URL) }', ""),
        "default --offline",
    ),
    "subcommand": (COBRA % ("", "http.Get($URL)"), "command login"),
    "argument": ('func main() { if os.Args[1] == "update" { http.Get($URL) } }', "command update"),
    "tool": (
        'type search struct{}\nfunc (search) Name() string { return "a" }\n'
        'func (search) Description() string { return "" }\n'
        "func (search) Call(ctx context.Context, input string) { http.Get($URL) }\nfunc main() { _ = search{} }",
        "tool search",
    ),
}
HANDLER = 'func main() { http.HandleFunc("/run", func(w http.ResponseWriter, r *http.Request) { %s }) }'
CONTAINMENT = {
    "query": (HANDLER % 'exec.Command("sh", "-c", r.URL.Query().Get("line"))', ["request-to-shell"]),
    "decoded body": (
        "type job struct{ Line string }\n"
        + HANDLER % 'var j job; json.NewDecoder(r.Body).Decode(&j); exec.Command("bash", "-c", "ls " + j.Line)',
        ["request-to-shell"],
    ),
    "argument vector": (HANDLER % 'exec.Command("ls", "--", r.FormValue("path"))', []),
    "checked": (
        HANDLER
        % 'n := r.FormValue("n"); if !slices.Contains([]string{"ls"}, n) { return }; exec.Command("sh", "-c", n)',
        [],
    ),
    "open listener": ('func main() { http.ListenAndServe(":8080", nil) }', ["open-listener"]),
    "open server": ('func main() { _ = &http.Server{Addr: fmt.Sprintf("0.0.0.0:%d", 80)} }', ["open-listener"]),
    "loopback": ('func main() { net.Listen("tcp", "127.0.0.1:0") }', []),
    "socket file": ('func main() { net.Listen("unix", "") }', []),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_request_is_traced(scan, name):
    assert summarize_activation(scan(create_go_program(*REQUESTS[name]))) == "default"


@pytest.mark.parametrize("name", MENTIONS)
def test_url_is_only_mentioned(scan, name):
    assert get_host(scan(create_go_program(MENTIONS[name])))["use"] == "mentioned"


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(scan, name):
    source, expected = ACTIVATIONS[name]
    assert summarize_activation(scan(create_go_program(source))) == expected


@pytest.mark.parametrize("name", CONTAINMENT)
def test_containment(scan, name):
    source, expected = CONTAINMENT[name]
    assert [rule.partition("/")[2] for rule, _ in scan(create_go_program(source)).at("containment")] == expected


@pytest.mark.parametrize(("version", "root", "context"), [("v2", "App", "Context"), ("v3", "Command", "Command")])
@pytest.mark.parametrize(("default", "expected"), [("", "opt-in --share"), ("Value: true", "default")])
def test_urfave_boolean_flag_is_switch(scan, version, root, context, default, expected):
    source = (
        f'func run(c *cli.{context}) error {{ if c.Bool("share") {{ http.Get($URL) }}; return nil }}\n'
        f'func main() {{ app := &cli.{root}{{Usage: "https://help.tarnwick.io/v1", Action: run, '
        f'Flags: []cli.Flag{{&cli.BoolFlag{{Name: "share", {default}}}}}}}; app.Run(os.Args) }}'
    )
    report = scan(create_go_program(source, imports=[f"github.com/urfave/cli/{version}"]))
    assert summarize_activation(report).startswith(expected)
    assert report.hosts() == {HOST}


def test_process_that_may_not_be_browser_contacts_url(scan):
    source = 'func main() { name := "open"; if len(os.Args) > 1 { name = os.Args[1] }; exec.Command(name, $URL) }'
    assert scan(create_go_program(source)).hosts() == {HOST}


def test_flow_crosses_packages(scan):
    files = create_go_program("func main() { feed.New(feed.Default).Pull() }", imports=["bot/internal/feed"])
    files["internal/feed/urls.go"] = create_go_file("const Default = $URL", "feed")
    files["internal/feed/client.go"] = create_go_file(
        "type Client struct{ base string }\nfunc New(base string) *Client { return &Client{base} }\n"
        "func (c *Client) Pull() { http.Get(c.base) }",
        "feed",
    )
    assert summarize_activation(scan(files)) == "default"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("openai.NewClient()", {"api.openai.com"}),
        ("openai.NewClient(option.WithBaseURL($URL))", {HOST}),
        ("all := []option.RequestOption{option.WithBaseURL($URL)}; openai.NewClient(all...)", {HOST}),
        (
            "var all []any; if len(os.Args) > 1 { all = append(all, option.WithBaseURL($URL)) }; "
            "openai.NewClient(all...)",
            {HOST, "api.openai.com"},
        ),
    ],
)
def test_functional_option_replaces_default_host(scan, body, expected):
    imports = ["github.com/openai/openai-go/v2", "github.com/openai/openai-go/v2/option"]
    assert scan(create_go_program(f"func main() {{ {body} }}", imports=imports)).hosts() == expected


def test_telemetry_sdk_has_endpoint_and_own_switch(scan):
    source = (
        'var key string\nfunc main() { if os.Getenv("OFF") == "" { '
        "posthog.NewWithConfig(key, posthog.Config{Endpoint: $URL}) } }"
    )
    report = scan(create_go_program(source, imports=["github.com/posthog/posthog-go"]), "--allow-host", HOST)
    assert (report.status, report.hosts(), summarize_activation(report)) == (1, {HOST}, "default OFF")
    assert {finding["subject"] for finding in report["findings"]} == {"posthog"}


@pytest.mark.parametrize(
    ("body", "finding_count"),
    [
        ('log.Printf("key %s", os.Getenv("OPENAI_API_KEY"))', 1),
        ('key := os.Getenv("OPENAI_API_KEY"); fmt.Fprintln(os.Stderr, key)', 1),
        ('slog.Info("started", "env", os.Environ())', 1),
        ('key := os.Getenv("OPENAI_API_KEY"); fmt.Println(key[:4], len(key))', 0),
    ],
)
def test_logged_credential(scan, body, finding_count):
    assert len(scan(create_go_program(f"func main() {{ {body} }}")).at("secret")) == finding_count


def test_disabled_certificate_check_is_reported_once(scan):
    files = create_go_program("func main() { _ = tls.Config{InsecureSkipVerify: true} }", imports=["crypto/tls"])
    assert len(scan(files).at("egress")) == 1
