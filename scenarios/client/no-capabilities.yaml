format: 1
side: client
title: The agent advertises nothing optional
exercises: [client.capabilities, client.bare-agent]
mock: no-capabilities
protocols: [1]
steps:
  - prompt
  - wait: gone
  - settle
  - prompt: {optional: true}
  - wait: end
  - quit: {optional: true}
