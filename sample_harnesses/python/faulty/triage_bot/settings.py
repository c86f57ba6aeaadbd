import os

MODEL = "claude-sonnet-4-5"
TRACKER = os.environ.get("TRACKER_URL", "https://api.github.com")
TRACKER_TOKEN = "Qm4x-made-up-8Zr2Lk7w"
