format: 1
side: client
title: The turn fails with a tool call open
exercises: [client.error-shown]
mock: provider-400
variants:
  error: {style: error}
  text: {style: text}
steps:
  - prompt
  - wait: end
  - settle
  - prompt: {optional: true}
  - wait: end
  - settle
