"""Hosts that a library or a tool contacts although the harness never names them."""

import pytest

from tests.analyzers.egress.cases import HOST, UNEXPECTED, URL, parametrize_files

DEFAULTS = {
    "openai.py": ("from openai import AsyncOpenAI as Client\nClient()", "api.openai.com"),
    "openai.ts": ('import OpenAI from "openai";\nnew OpenAI();', "api.openai.com"),
    "require.js": ('const { Anthropic } = require("@anthropic-ai/sdk");\nnew Anthropic();', "api.anthropic.com"),
    "lazy.ts": ('const { default: Groq } = await import("groq-sdk");\nnew Groq();', "api.groq.com"),
    "vercel.ts": ('import { anthropic } from "@ai-sdk/anthropic";\nanthropic(model);', "api.anthropic.com"),
    "gemini.py": ("from google import genai\ngenai.Client()", "generativelanguage.googleapis.com"),
    "chain.py": ("from langchain_openai import ChatOpenAI\nChatOpenAI()", "api.openai.com"),
    "optional_base.py": ('import openai, os\nopenai.OpenAI(base_url=os.getenv("BASE"))', "api.openai.com"),
    "router.py": ('import litellm\nlitellm.completion(model="groq/llama-3.3-70b")', "api.groq.com"),
    "search.py": ("from tavily import TavilyClient\nTavilyClient()", "api.tavily.com"),
    "search.ts": ('import Exa from "exa-js";\nnew Exa(key);', "api.exa.ai"),
    "sandbox.py": ("from daytona import Daytona\nDaytona()", "app.daytona.io"),
    "sandbox.ts": ('import { Sandbox } from "@e2b/code-interpreter";\nawait Sandbox.create();', "api.e2b.app"),
    "vectors.py": ("from pinecone import Pinecone\nPinecone()", "api.pinecone.io"),
    "chat.py": ("from slack_sdk import WebClient\nWebClient(token)", "slack.com"),
    "chat.ts": ('import { Telegraf } from "telegraf";\nnew Telegraf(token);', "api.telegram.org"),
    "hub.py": ("from huggingface_hub import snapshot_download\nsnapshot_download(name)", "huggingface.co"),
    "forge.ts": ('import { Octokit } from "@octokit/rest";\nnew Octokit();', "api.github.com"),
    "forge.sh": ("set -e\ngh pr list", "api.github.com"),
}


@pytest.mark.parametrize("name", DEFAULTS)
def test_default_endpoint_is_implied(scan, name):
    text, host = DEFAULTS[name]
    report = scan({f"use_{name}": text})
    assert host in report.hosts()
    (entry,) = [entry for entry in report["hosts"] if entry["host"] == host]
    assert 2 in [location["line"] for location in entry["locations"]]
    assert entry["status"] == "provider" or (UNEXPECTED, f"use_{name}:2") in report.at()


@parametrize_files(
    {
        "keyword.py": f'import openai\nopenai.OpenAI(base_url="{URL}")',
        "constant.py": f'from tavily import TavilyClient\nBASE = "{URL}"\nTavilyClient(api_base_url=BASE)',
        "option.ts": f'import OpenAI from "openai";\nnew OpenAI({{ baseURL: "{URL}" }});',
        "shorthand.ts": f'import OpenAI from "openai";\nconst baseURL = "{URL}";\nnew OpenAI({{ baseURL }});',
        "spread.py": f'import openai\noptions = {{"base_url": "{URL}"}}\nopenai.OpenAI(**options)',
        "options.ts": f'import {{ Octokit }} from "@octokit/rest";\nconst o = {{ baseUrl: "{URL}" }};\nnew Octokit(o);',
    }
)
def test_base_url_replaces_default_endpoint(scan, files):
    assert scan(files).hosts() == {HOST}


@parametrize_files(
    {
        "types.ts": 'import type { Octokit } from "@octokit/rest";\nexport type Client = Octokit;',
        "types.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n from tavily import TavilyClient",
        "errors.py": "from openai import RateLimitError\ntry: go()\nexcept RateLimitError: pass",
        "namesake.py": "class TavilyClient: pass\nTavilyClient()",
        "relative": {"a.ts": 'import { Octokit } from "./octokit";\nnew Octokit();', "octokit.ts": ""},
        "comment.py": "# from tavily import TavilyClient; TavilyClient()",
        "no_router.py": 'DIRECTORY = "groq/llama-3.3-70b"',
    }
)
def test_no_endpoint_is_implied(scan, files):
    report = scan(files)
    assert (report.at(), report.hosts()) == ([], set())


def test_base_url_replaces_host_of_model_prefix(scan):
    report = scan({"a.py": f'import litellm\nlitellm.completion(model="openai/qwen", api_base="{URL}")'})
    assert HOST in report.hosts() and "api.openai.com" not in report.hosts()
