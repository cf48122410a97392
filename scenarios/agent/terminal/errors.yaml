title: The client fails to create a terminal
exercises: [service.errors]
protocols: [1]
steps:
  - start: {offer: [terminal]}
  - session: main
  - serve: errors
  - prompt: {model: [{run: ok}]}
  - wait: turn_end
  - uses: terminal
  - serve: normally
  - prompt: {model: [text]}
  - wait: turn_end
