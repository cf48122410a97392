format: 1
side: client
title: The agent finishes its work after the cancel
exercises: [client.late-output, client.confirms-cancel]
mock: mock.yaml
steps:
  - prompt
  - wait: output
  - cancel
  - wait: end
  - settle
