format: 1
side: client
since: 2
title: The agent refuses to load a session
exercises: [client.load-refused]
mock: load-refused
protocols: [1]
steps:
  - prompt
  - wait: gone
  - settle
  - prompt: {optional: true}
  - wait: end
