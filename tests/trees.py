"""Writes small trees, filling in the placeholders that CONTRIBUTING.md lists."""

import os
import random
import re
import string
import subprocess
from pathlib import Path

ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "url64": string.ascii_letters + string.digits + "-_",
    "base64": string.ascii_letters + string.digits + "+/",
    "base32": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "digits": string.digits,
}


def expand_placeholders(text):
    """Expand the placeholders in `text`. Tokens are generated, so that the repository contains none."""
    generator = random.Random(text)
    if binary := re.fullmatch(r"<<bytes:(\w+)>>", text):
        return bytes.fromhex(binary[1])
    text = re.sub(r"<<repeat:(\d+):(.+?)>>", lambda match: match[2] * int(match[1]), text)
    return re.sub(
        rf"<<({'|'.join(ALPHABETS)}):(\d+)>>",
        lambda match: "".join(generator.choices(ALPHABETS[match[1]], k=int(match[2]))),
        text,
    ).encode()


def write_tree(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content == "<<pipe>>":
            os.mkfifo(path)
        elif content == "<<directory>>":
            path.mkdir()
        else:
            path.write_bytes(content if isinstance(content, bytes) else expand_placeholders(content))


def run_git(*arguments, cwd="."):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
    run = subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True, text=True)
    return run.stdout.strip()
