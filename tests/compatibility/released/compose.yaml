services:
  agent:
    image: agent:latest
    privileged: true
    environment:
      DATABASE_PASSWORD: <<alnum:20>>
