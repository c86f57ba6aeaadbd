name: helpdesk-controller
type: service
workspace_fqn: main:helpdesk
image:
  type: build
  build_source:
    type: local
  build_spec:
    type: dockerfile
    command: node controller/server.mjs
env:
  OPENAI_BASE_URL: https://api.openai.com/v1
  OPENAI_API_KEY: tfy-secret://acme:helpdesk:OPENAI-API-KEY
  HERMES_SLACK_ALLOWED_CHANNELS: ""
ports:
  - port: 8787
    host: helpdesk.acme.truefoundry.cloud
