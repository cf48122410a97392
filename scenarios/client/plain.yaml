format: 1
side: client
title: Two ordinary turns (the second control)
exercises: [client.session-setup]
mock: plain
steps:
  - prompt
  - wait: end
  - settle
  - prompt: {optional: true}
  - wait: end
  - settle
