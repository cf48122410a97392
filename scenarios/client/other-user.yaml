format: 1
side: client
title: Another user's message is reported before the prompt's own
exercises: [client.prompt-matched]
mock: other-user
protocols: [2]
steps:
  - prompt
  - wait: end
  - settle
