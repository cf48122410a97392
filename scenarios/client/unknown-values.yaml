format: 1
side: client
title: The agent sends unknown categories, ids and error codes, and announces a subagent
exercises: [client.unknown-values, client.child-sessions]
mock: unknown-values
steps:
  - prompt
  - wait: end
  - settle
  - prompt: {optional: true}
  - wait: end
  - settle
