title: The model gives a task to a subagent, which runs a command
exercises: [session.subagents, subagent.folder]
steps:
  - start: {offer: [fs-read, extras]}
  - prompt: {model: [delegate]}
  - wait: turn_end
  - wait: subagent
