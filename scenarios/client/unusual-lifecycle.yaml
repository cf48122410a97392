format: 1
side: client
title: The agent's states, ids and order are unusual but allowed
exercises: [client.prompt-lifecycle]
mock: unusual-lifecycle
protocols: [2]
steps:
  - prompt
  - wait: end
  - settle
  - prompt: {optional: true}
  - wait: end
  - settle
