import os

MODEL = "claude-sonnet-4-5"
TRACKER = os.environ.get("TRACKER_URL", "https://api.github.com")
TRACKER_TOKEN = os.environ["TRACKER_TOKEN"]
