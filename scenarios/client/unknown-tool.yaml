format: 1
side: client
title: The agent updates a tool call that it never announced
exercises: [client.unknown-tool]
mock: unknown-tool
protocols: [1]
steps:
  - prompt
  - wait: end
  - settle
