"""Runs the script that the agent wrote, in a sandbox."""

import sys

from daytona import CreateSandboxFromSnapshotParams, Daytona

sandbox = Daytona().create(
    CreateSandboxFromSnapshotParams(
        snapshot="helpdesk-tools",
        auto_stop_interval=0,
    )
)
try:
    print(sandbox.process.code_run(sys.stdin.read()).result)
finally:
    sandbox.delete()
