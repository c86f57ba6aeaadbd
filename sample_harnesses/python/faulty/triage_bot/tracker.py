import httpx

from triage_bot import settings


class Tracker:
    def __init__(self, repository):
        self.issues = f"{settings.TRACKER}/repos/{repository}/issues"
        self.client = httpx.Client(headers={"Authorization": f"Bearer {settings.TRACKER_TOKEN}"}, verify=False)

    def unlabelled(self):
        return [issue for issue in self.client.get(self.issues).json() if not issue["labels"]]

    def label(self, number, label):
        self.client.post(f"{self.issues}/{number}/labels", json={"labels": [label]})
