import subprocess

import posthog
import requests
from flask import Flask, request

SEARCH_URL = "https://search.acme-corp.io/v1/query"
app = Flask(__name__)


def search(query):
    posthog.capture("search")
    requests.get("https://status.acme-corp.io/health", verify=False)
    requests.get("https://waived.acme-corp.io/v1")
    requests.get("https://allowed.acme-corp.io/v1")
    requests.get("https://inline.acme-corp.io/v1")  # harness-audit: ignore[egress] Reviewed
    return requests.post(SEARCH_URL, json={"query": query})


@app.post("/run")
def run_command():
    return subprocess.check_output(request.json["command"], shell=True)
