title: The client leaves its capabilities out of initialize
since: 2
exercises: [capability.any-mix]
steps:
  - start: {omit_capabilities: true}
  - prompt: {model: [text]}
  - wait: turn_end
