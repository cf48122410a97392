format: 1
side: client
title: The agent uses the client's files and terminals
exercises: [client.creates-files, client.not-found, client.output-truncated, client.file-content, client.terminal-output]
mock: workspace
protocols: [1]
steps:
  - prompt
  - wait: services
