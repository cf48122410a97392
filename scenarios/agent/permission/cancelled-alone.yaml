title: A permission request is answered cancelled with no session/cancel, and more commands wait
exercises: [permission.respected]
since: 2
steps:
  - prompt: {permission: hold, model: [{run: ok}, {run: ok}, {run: ok}]}
  - wait: permission
  - watch: 0.3  # for the requests of an agent that asks about all three at once
  - answer: {with: cancel, then: allow}
  - wait: turn_end
