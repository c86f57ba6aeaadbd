name: helpdesk-executor
type: job
workspace_fqn: main:helpdesk
trigger:
  type: manual
image:
  type: build
  build_source:
    type: local
  build_spec:
    type: tfy-python-buildpack
    command: python executor/run.py
env:
  DAYTONA_API_KEY: tfy-secret://acme:helpdesk:DAYTONA-API-KEY
