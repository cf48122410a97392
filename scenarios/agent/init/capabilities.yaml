title: The client advertises much, but writes no files and has no terminals; the model makes a plan
exercises: [capability.any-mix, auth.terminal-args, plan.preferred]
steps:
  - start: {offer: [fs-read, extras]}
  - prompt: {model: [[plan], [read], [write]]}
  - wait: turn_end
