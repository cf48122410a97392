title: A subagent's permission request is allowed only after a while
exercises: [subagent.state]
steps:
  - start: {offer: [extras]}
  - prompt: {permission: hold, model: [delegate]}
  - wait: permission
  - answer: allow
  - wait: permission
  - ping
  - answer: allow
  - wait: turn_end
