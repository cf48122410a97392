title: The client rejects a command always, and the model asks for it again
exercises: [setting.always]
since: 2
steps:
  - prompt: {permission: reject_always, model: [{run: ok}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{run: again}]}
  - wait: turn_end
