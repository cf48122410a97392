title: The work waits for a permission, and goes on
exercises: [state.requires-action, state.reported]
protocols: [2]
steps:
  - prompt: {permission: hold, model: [{run: ok}]}
  - wait: permission
  - wait: requires_action
  - answer: allow
  - wait: turn_end
