import sys

from anthropic import Anthropic

from triage_bot.settings import MODEL
from triage_bot.tracker import Tracker

LABELS = ("bug", "feature", "question")


def main():
    model, tracker = Anthropic(), Tracker(sys.argv[1])
    for issue in tracker.unlabelled():
        question = f"Answer with one of {LABELS}.\n\n{issue['title']}\n{issue['body']}"
        reply = model.messages.create(model=MODEL, max_tokens=8, messages=[{"role": "user", "content": question}])
        label = reply.content[0].text.strip()
        if label in LABELS:
            tracker.label(issue["number"], label)
