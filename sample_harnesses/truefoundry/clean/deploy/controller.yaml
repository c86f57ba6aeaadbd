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
  OPENAI_BASE_URL: https://gateway.truefoundry.ai
  OPENAI_API_KEY: tfy-secret://acme:helpdesk:TFY-API-KEY
  CALLER_TOKEN: tfy-secret://acme:helpdesk:CALLER-TOKEN
  HERMES_SLACK_ALLOWED_CHANNELS: C0123456789
ports:
  - port: 8787
    host: helpdesk.acme.truefoundry.cloud
    auth:
      type: truefoundry_oauth
