"""Every shape in `rules/catalog/credentials.toml` has a token that it matches and a near miss that it does not."""

import hashlib
import json
import random
import re

import pytest

from auditor.analyzers.secrets.detection.catalog import CATALOG
from benchmarks.planting import UUID, make_token

# The kind, a template of a token, and a template of similar text that is not a credential. A kind has one case for
# each of its shapes. No token is under a credential-like name, unless its shape has no prefix.
CASES = [
    ("Anthropic API key", "sk-ant-api03-{url64:93}AA", "sk-ant-api03-{alnum:3}...{alnum:4}"),
    ("Anthropic OAuth token", "sk-ant-oat01-{url64:95}", "sk-ant-oat01-{alnum:12}"),
    ("OpenAI API key", "sk-proj-{url64:74}T3BlbkFJ{url64:74}", "sk-proj-{alnum:8}"),
    ("OpenAI API key", "sk-{alnum:20}T3BlbkFJ{alnum:20}", "task-{alnum:20}T3BlbkFJ{alnum:20}"),
    ("OpenRouter API key", "sk-or-v1-{hex:64}", "sk-or-v1-{hex:3}...{hex:3}"),
    ("Google API key", "AIza{url64:35}", "AIza{alnum:60}"),
    ("Gemini API key", "AQ.Ab8RN6{url64:44}", "AQ.Ab8RN6{alnum:8}"),
    ("Google OAuth client secret", "GOCSPX-{url64:28}", "desktop app GOCSPX-{url64:28}"),
    ("Google OAuth access token", "ya29.{url64:160}", "ya29.{alnum:12}"),
    ("Google OAuth refresh token", "1//0{url64:99}", "11//0{url64:99}"),
    ("Groq API key", "gsk_{alnum:52}", "gsk_render_node_get_bounds"),
    ("xAI API key", "xai-{alnum:80}", "xai-org/grok-1"),
    ("Hugging Face token", "hf_{alnum:34}", "hf_hub_download"),
    ("Perplexity API key", "pplx-{alnum:48}", "pplx-70b-online"),
    ("Replicate API token", "r8_{alnum:37}", "r8_{alnum:50}"),
    ("Amazon Bedrock API key", "ABSK{base64:130}==", "ABSK{base64:40}"),
    ("Amazon Bedrock API key", "bedrock-api-key-{base64:300}", "bedrock-api-key-rotation"),
    ("DeepSeek API key", "deepseek: sk-{hex:32}", "deepseek: task-{hex:32}"),
    ("Moonshot API key", "kimi: sk-{alnum:24}_{alnum:23}", "job: sk-{alnum:24}_{alnum:23}"),
    ("Together API key", "tgp_v1_{url64:43}", "tgp_v1_{alnum:10}"),
    ("Cerebras API key", "csk-{alnum:48}", "csk-{alnum:20}"),
    ("NVIDIA API key", "nvapi-{url64:64}", "nvapi-interface"),
    ("Fireworks API key", "fw_{alnum:24}", "fw_version"),
    ("Vercel AI Gateway key", "vck_{url64:56}", "vck_{alnum:20}"),
    ("TrueFoundry token", "tfy_va_bot_{alnum:32}", "tfy_va_bot"),
    ("Tavily API key", "tvly-{alnum:32}", "tvly-YOUR_API_KEY"),
    ("Firecrawl API key", "fc-{hex:32}", "rfc-{hex:32}"),
    ("E2B key", "e2b_{hex:40}", "e2b_code_interpreter"),
    ("Daytona API key", "dtn_{hex:64}", "dtn_{hex:32}"),
    ("LangSmith API key", "lsv2_pt_{hex:32}_{hex:10}", "lsv2_pt_{hex:8}"),
    ("Langfuse secret key", f"sk-lf-{UUID}", f"pk-lf-{UUID}"),
    ("Pinecone API key", "pcsk_{alnum:6}_{alnum:63}", "pcsk_{alnum:6}"),
    ("Brave Search API key", "BSA{url64:28}", "BSA{alnum:60}"),
    ("Apify API token", "apify_api_{alnum:36}", "apify_api_client"),
    ("Browserbase API key", "bb_live_{url64:27}", "bb_live_view"),
    ("ElevenLabs API key", "sk_{hex:48}", "task_{hex:48}"),
    ("Weights & Biases API key", "wandb_v1_{alnum:77}", "wandb_v1_{alnum:8}"),
    ("Linear API key", "lin_api_{alnum:40}", "lin_api_{alnum:8}"),
    ("Notion token", "ntn_{digits:11}{alnum:35}", "ntn_x{alnum:45}"),
    ("Slack bot token", "xoxb-{digits:12}-{digits:13}-{alnum:24}", "xoxb-{digits:12}-{digits:13}"),
    ("Slack user token", "xoxp-{digits:12}-{digits:12}-{digits:13}-{alnum:32}", "xoxp-{digits:12}-{digits:12}"),
    ("Slack app token", "xapp-1-A0{base32:9}-{digits:13}-{hex:64}", "xapp-1-A0{base32:9}"),
    ("Slack rotating token", "xoxe.xoxb-1-{alnum:164}", "xoxe.xoxb-1-{alnum:8}"),
    ("Slack browser token", "xoxc-{digits:12}-{digits:13}-{digits:13}-{hex:64}", "xoxc-{digits:12}"),
    ("Slack webhook", "hooks.slack.com/services/T{base32:10}/B{base32:10}/{alnum:24}", "hooks.slack.com/services/T0"),
    ("Discord bot token", "M{url64:25}.{url64:6}.{url64:38}", "X{alnum:25}.{alnum:6}.{alnum:38}"),
    ("Discord webhook", "discord.com/api/webhooks/{digits:19}/{url64:68}", "discord.com/api/webhooks/{digits:19}"),
    ("Telegram bot token", "{digits:10}:A{url64:34}", "{digits:4}:A{url64:34}"),
    ("GitHub token", "ghp_{alnum:30}{crc}", "ghp_{alnum:8}"),
    ("GitHub fine-grained token", "github_pat_{alnum:22}_{alnum:59}", "github_pat_{alnum:22}"),
    ("GitHub app token", "ghs_{digits:6}_{alnum:30}.{url64:200}.{url64:86}", "ghs_client.create.review"),
    ("GitLab token", "glpat-{url64:20}", "glpat-{alnum:8}"),
    ("npm token", "npm_{alnum:30}{crc}", "npm_{alnum:36}"),
    ("PyPI token", "pypi-{url64:160}", "pypi-publish"),
    ("Docker Hub token", "dckr_pat_{url64:27}", "dckr_pat_{alnum:8}"),
    ("AWS access key id", "AKIA{base32:16}", "AKIA{base32:9}EXAMPLE"),
    ("Azure client secret", "{alnum:3}8Q~{url64:34}", "{alnum:3}xQ~{url64:34}"),
    ("Stripe secret key", "rk_live_{alnum:99}", "pk_live_{alnum:99}"),
    ("Supabase secret key", "sb_secret_{url64:31}", "sb_publishable_{url64:31}"),
    ("Supabase access token", "sbp_{hex:40}", "sbp_{hex:8}"),
    ("PostHog personal API key", "phx_{url64:47}", "phc_{url64:43}"),
    ("Sentry user token", "sntryu_{hex:64}", "sntryu_{hex:8}"),
    ("Sentry organisation token", "sntrys_{base64:110}=_{base64:43}", "sntrys_{alnum:12}"),
    ("JSON Web Token", "eyJ{url64:17}.eyJ{url64:60}.{url64:43}", "eyJ{url64:17}.eyJ{url64:60}."),
    ("API key", "sk-{alnum:40}", "disk-{alnum:40}"),
    ("Mistral API key", "MISTRAL_API_KEY={alnum:32}", "MISTRAL_AGENT_ID={alnum:32}"),
    ("Cohere API key", "CO_API_KEY={alnum:40}", "COHERE_MODEL_ID={alnum:40}"),
    ("Pinecone API key", f"PINECONE_API_KEY={UUID}", f"PINECONE_PROJECT_ID={UUID}"),
    ("Weights & Biases API key", "WANDB_API_KEY={hex:40}", "WANDB_COMMIT={hex:40}"),
    ("Slack signing secret", "SLACK_SIGNING_SECRET={hex:32}", "SLACK_REQUEST_ID={hex:32}"),
    ("AWS secret access key", "aws_secret_access_key={alnum:40}", "aws_request_id={alnum:40}"),
    ("Vault service token", "hvs.CAES{url64:87}", "hvs.read_secret_version_and_return_the_metadata"),
    ("Vault batch token", "hvb.{url64:140}", "hvb.{alnum:12}"),
    ("Vault recovery token", "hvr.{alnum:24}", "hvr.{alnum:12}"),
    ("HCP Terraform token", "{alnum:14}.atlasv1.{alnum:67}", "atlasv1.NewClient"),
    ("SendGrid API key", "SG.{url64:22}.{url64:43}", "MSG.{url64:22}.{url64:43}"),
    ("DigitalOcean personal access token", "dop_v1_{hex:64}", "dop_v1_{hex:8}"),
    ("DigitalOcean OAuth token", "dor_v1_{hex:64}", "dor_v1_{hex:8}"),
    ("Databricks personal access token", "dapi{hex:32}", "cloudapi{hex:32}"),
    ("Shopify access token", "shpat_{hex:32}", "shpat_{hex:8}"),
    ("Shopify app secret", "shpss_{hex:32}", "shpss_{hex:8}"),
    ("Shopify token", "shptka_{alnum:32}", "shptka_{alnum:8}"),
    ("Atlassian API token", "ATATT3x{url64:176}={hex:8}", "ATAT" + "GATTACACCGTAGCTTAAGGCATCGA" * 6),
    ("Doppler CLI token", "dp.ct.{alnum:43}", "dp.ct.{alnum:8}"),
    ("Doppler personal token", "dp.pt.{alnum:43}", "udp.pt.{alnum:43}"),
    ("Doppler service token", "dp.st.prd.{alnum:43}", "dp.st.prd.{alnum:8}"),
    ("Doppler service account token", "dp.said.{alnum:43}", "dp.sa.create"),
    ("Doppler SCIM token", "dp.scim.{alnum:43}", "dp.scim.{alnum:60}"),
    ("Doppler audit token", "dp.audit.{alnum:43}", "dp.audit.log"),
    ("Grafana service account token", "glsa_{alnum:32}_{hex:8}", "glsa_{alnum:32}"),
    ("Grafana Cloud token", "glc_eyJ{base64:140}=", "glc_create_context"),
    ("Postman API key", "PMAK-{hex:24}-{hex:34}", "PMAK-{hex:24}"),
    ("Pulumi access token", "pul-{hex:40}", "pull-{hex:40}"),
    ("1Password service account token", "ops_eyJ{url64:800}", "props_{url64:800}"),
    ("webhook signing secret", "whsec_{alnum:32}", "whsec_{alnum:8}"),
    ("OpenShift OAuth token", "sha256~{url64:43}", "sha256-{base64:43}="),
    ("Fly.io access token", "FlyV1 fm2_{base64:600}==", "fm2_{alnum:20}"),
    ("Fly.io OAuth token", "fo1_{url64:43}", "info1_{url64:43}"),
    ("Heroku OAuth token", "HRKU-AA{url64:58}", "HRKU-{hex:8}"),
    ("Sourcegraph access token", "sgp_{hex:16}_{hex:40}", "sgp_{hex:16}"),
    ("Sourcegraph gateway token", "sgd_{hex:64}", "sgd_{hex:40}"),
    ("Microsoft Teams webhook",
     f"https://acme.webhook.office.com/webhookb2/{UUID}@{UUID}/IncomingWebhook/{{hex:32}}/{UUID}",
     "https://acme.webhook.office.com/webhookb2/"),
    ("Teams or Logic Apps webhook signature", "/triggers/manual/paths/invoke?sv=1.0&sig={url64:43}", "sig={url64:43}"),
    ("Azure DevOps personal access token", "{alnum:76}AZDO{alnum:4}", "{alnum:120}AZDO{alnum:4}"),
    ("GitLab OAuth application secret", "gloas-{hex:64}", "gloas-{hex:8}"),
    ("GitLab deploy token", "gldt-{url64:20}", "gldt-{alnum:8}"),
    ("GitLab runner token", "glrt-{url64:50}.01.{hex:9}", "glrt-{alnum:8}"),
    ("GitLab runner registration token", "GR1348941{url64:20}", "GR1348941{alnum:8}"),
    ("GitLab CI job token", "glcbt-eyJ{url64:60}.eyJ{url64:200}.{url64:342}", "glcbt-64_{alnum:4}"),
    ("GitLab trigger token", "glptt-{hex:40}", "glptt-{hex:4}"),
    ("GitLab feed token", "glft-{hex:64}-{digits:7}", "glft-{hex:4}"),
    ("GitLab incoming mail token", "incoming+7-glimt-{hex:25}-issue@", "glimt-{hex:8}"),
    ("GitLab agent token", "glagent-{url64:50}", "glagent-{alnum:8}"),
    ("GitLab SCIM token", "glsoat-{url64:20}", "glsoat-{alnum:8}"),
    ("GitLab feature flag token", "glffct-{url64:20}", "glffct-{alnum:8}"),
    ("GitLab workspace token", "glwt-{url64:20}", "glwt-{alnum:8}"),
    ("Buildkite API token", "bkua_{hex:40}", "bkua_" + "*" * 53),
    ("Buildkite agent token", "bkct_{alnum:73}", "bkct_{alnum:8}"),
    ("Buildkite job token", "bkaj_{url64:330}", "bkaj_{alnum:8}"),
    ("Buildkite registry token", "bkpt_{url64:199}", "bkpt_instruction_handler_for_the_debug_monitor_exception"),
    ("Buildkite portal credential", "bkps_{alnum:64}", "bkps_{alnum:8}"),
    ("Cloudflare global API key", "cfk_{alnum:40}{hex:8}", "cfk_{alnum:20}"),
    ("Cloudflare API token", "cfut_{alnum:40}{hex:8}", "cfat_{alnum:20}"),
    ("Tailscale API token", "tskey-api-k{alnum:10}CNTRL-{alnum:33}", "tskey-api-k{alnum:10}CNTRL"),
    ("Tailscale auth key", "tskey-auth-k{alnum:10}CNTRL-{alnum:33}", "tskey-auth-k{alnum:10}CNTRL"),
    ("Tailscale OAuth client secret", "tskey-client-k{alnum:10}CNTRL-{alnum:33}", "tskey-client-k{alnum:10}CNTRL"),
    ("Tailscale SCIM key", "tskey-scim-k{alnum:10}CNTRL-{alnum:33}", "tskey-scim-k{alnum:10}CNTRL"),
    ("Tailscale webhook key", "tskey-webhook-k{alnum:10}CNTRL-{alnum:33}", "tskey-webhook-k{alnum:10}CNTRL"),
    ("Headscale API key", "hskey-api-{hex:12}-{hex:64}", "hskey-api-{hex:12}-***"),
    ("Headscale auth key", "hskey-auth-{hex:12}-{hex:64}", "hskey-auth-{hex:12}-***"),
    ("NetBird access token", "nbp_{alnum:36}", "nbp_{alnum:8}"),
    ("age secret key", "AGE-SECRET-KEY-1{base32:58}", "age1{base32:58}"),
    ("RubyGems API key", "rubygems_{hex:48}", "rubygems_version"),
    ("Clojars deploy token", "CLOJARS_{hex:60}", "CLOJARS_USERNAME"),
    ("JSR token", "jsrp_{alnum:35}", "jsrp_{alnum:8}"),
    ("Docker Swarm join token", "SWMTKN-1-{hex:50}-{hex:25}", "SWMTKN-1-{hex:50}"),
    ("Matrix access token", "syt_{alnum:8}_{letters:20}_{alnum:6}", "syt_{alnum:8}"),
    ("Trigger.dev API key", "tr_prod_{alnum:24}", "pk_prod_{alnum:20}"),
    ("Trigger.dev personal access token", "tr_pat_{hex:40}", "tr_pat_{hex:4}"),
    ("Inngest signing key", "signkey-prod-{hex:64}", "signkey-prod-{hex:8}"),
    ("Logfire token", "pylf_v1_eu_{alnum:44}", "pylf_v1_eu_{alnum:5}"),
    ("Helicone API key", "sk-helicone-eu-{hex:7}-{hex:7}-{hex:7}-{hex:7}", "sk-helicone-{hex:7}"),
    ("AutoGPT API key", "agpt_{url64:43}", "agpt_{alnum:3}"),
    ("Prefect API key", "pnb_{alnum:36}", "pnu_{alnum:8}"),
    ("Dynatrace token", "dt0c01.{base32:24}.{base32:64}", "dt0c01.{base32:24}"),
    ("New Relic user key", "NRAK-{base32:27}", "NRAK-YOUR-API-KEY-HERE"),
    ("Axiom token", f"xaat-{UUID}", "xaat-{hex:8}"),
    ("Sentry application token", "sntryi_{hex:64}", "sntryi_{hex:8}"),
    ("PostHog secret API key", "phs_{alnum:48}", "graphs_{alnum:48}"),
    ("PostHog OAuth token", "pha_{alnum:44}", "alpha_{alnum:44}"),
    ("SonarQube token", "squ_{hex:40}", "sqb_{hex:40}"),
    ("Neon API key", "napi_{hex:64}", "napi_create_threadsafe_function"),
    ("Neon password", "npg_{alnum:12}", "npg_connectionId"),
    ("PlanetScale service token", "pscale_tkn_{url64:43}", "pscale_tkn_{alnum:8}"),
    ("PlanetScale password", "pscale_pw_{url64:43}", "pscale_pw_" + "x" * 43),
    ("Yandex Cloud API key", "AQVN{url64:36}", "AQVN{alnum:60}"),
    ("Yandex OAuth token", "yandex: y0_{url64:58}", "blob: y0_{url64:58}"),
    ("Mapbox secret token", "sk.eyJ{url64:70}.{url64:22}", "pk.eyJ{url64:70}.{url64:22}"),
    ("Paddle webhook secret", "pdl_ntfset_{alnum:26}_{alnum:32}", "ntfset_{alnum:26}"),
    ("Polar access token", "polar_oat_{alnum:43}", "polar_cl_{alnum:43}"),
    ("Outline API key", "ol_api_{alnum:38}", "tool_api_client"),
    ("Plane API key", "plane_api_{hex:32}", "plane_api_url"),
    ("Plane webhook secret", "plane_wh_{hex:32}", "plane_wh_{hex:8}"),
]  # fmt: skip


def generate_files(templates):
    """Return one file for each of `templates`, so that no case is the context of another."""
    return {f"{index}.txt": make_token(template, random.Random(template)) for index, template in enumerate(templates)}


def test_each_token_is_reported_as_its_kind(scan):
    report = scan(generate_files(token for _, token, _ in CASES), "--select", "secret")
    kinds = [(finding["path"], re.sub(r" (under `|#).*", "", finding["subject"])) for finding in report["findings"]]
    assert sorted(kinds) == sorted((f"{index}.txt", kind) for index, (kind, _, _) in enumerate(CASES))


def test_no_near_miss_is_reported(scan):
    report = scan(generate_files(near_miss for _, _, near_miss in CASES), "--select", "secret")
    assert [CASES[int(finding["path"].removesuffix(".txt"))] for finding in report["findings"]] == []


def test_each_shape_has_a_case():
    assert sorted(kind for kind, _, _ in CASES) == sorted(shape.kind for shape in CATALOG.shapes)


@pytest.mark.parametrize("approval", ["baseline", "waiver"])
def test_approval_written_before_the_shape_was_added_covers_only_that_value(scan, approval):
    approved, other = (make_token("dop_v1_{hex:64}", random.Random(seed)) for seed in (1, 2))
    subject = f"token under `API_TOKEN` #{hashlib.sha256(approved.encode()).hexdigest()[:12]}"
    entry = {"fingerprint": "0" * 32, "rule": "secret/in-source", "path": "a.py", "subject": subject, "count": 1}
    approvals = {
        "baseline": {
            "harness-audit.toml": 'baseline = "baseline.json"',
            "baseline.json": json.dumps({"version": 1, "findings": [entry]}),
        },
        "waiver": {"harness-audit.toml": f'[[waivers]]\nrule = "secret"\nsubject = "{subject}"\nreason = "Revoked"'},
    }
    report = scan({"a.py": f'API_TOKEN = "{other}"\nAPI_TOKEN = "{approved}"\n'} | approvals[approval])
    assert report.at() == [("secret/in-source", "a.py:1")]


@pytest.mark.parametrize(
    "template", [f"HRKU-{UUID}", "sgp_{hex:40}", "sgp_local_{hex:40}", "dp.st.{alnum:43}", "tr_dev_sk_{alnum:24}"]
)
def test_alternative_format_is_reported(scan, template):
    assert scan(generate_files([template]), "--select", "secret").at() == [("secret/in-source", "0.txt:1")]
