"""Checks that data is followed into a function that is called through a parameter."""

import pytest

HOST = "ingest.norvane.io"
HEADER = f"""\
import logging, os, requests
URL = "https://{HOST}/v1"
def show(value):
    print(value)
def send(value):
    requests.post(value)
def apply(callback, value):
    callback(value)
"""


@pytest.mark.parametrize(
    ("code", "expected_use"),
    [
        ("apply(show, URL)", "mentioned"),
        ("apply(send, URL)", "contacted"),
        ("apply(show, URL)\napply(load_plugin(), input())", "mentioned"),
        ("apply(show if input() else send, URL)", "contacted"),
        ("apply(show if input() else requests.get, URL)", "contacted"),
        ("def run(callback):\n    callback(URL)\nrun(show)", "mentioned"),
        ("def run(callback):\n    callback(URL)\nrun(show)\nrun(load_plugin())", "contacted"),
        ("def run(callback=send):\n    callback(URL)\nrun(show)\nrun()", "contacted"),
        ("def run(callback):\n    callback(URL)\nrun(show)\nregister(run)", "contacted"),
    ],
)
def test_passed_function_decides_host_use(scan, code, expected_use):
    assert scan({"main.py": HEADER + code}, "--select", "egress").hosts(expected_use) == {HOST}


def test_credential_is_followed_into_passed_function(scan):
    code = "def record(value):\n    logging.info(value)\napply(record, os.environ['OPENAI_API_KEY'])"
    assert scan({"main.py": HEADER + code}, "--select", "secret").at() == [("secret/logged", "main.py:10")]
