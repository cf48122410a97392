format: 1
side: client
title: The agent sends an unknown request
exercises: [client.unknown-requests]
mock: unknown-request
steps:
  - prompt
  - wait: output
  - wait: answers
