title: The client fails each file request
exercises: [service.errors]
protocols: [1]
steps:
  - start: {offer: [fs]}
  - session: main
  - serve: errors
  - prompt: {model: [[read], [write]]}
  - wait: turn_end
  - uses: fs
  - serve: normally
  - prompt: {model: [text]}
  - wait: turn_end
