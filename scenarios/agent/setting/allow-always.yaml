title: The client allows a command always, and the model asks for it again
exercises: [setting.always]
since: 2
steps:
  - prompt: {permission: allow_always, model: [{run: ok}]}
  - wait: turn_end
  - prompt: {permission: allow, model: [{run: again}]}
  - wait: turn_end
