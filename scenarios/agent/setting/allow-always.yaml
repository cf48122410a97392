title: The client allows a command always, and the model asks for it again
exercises: [setting.always]
since: 2
steps:
  # The first `again` makes the command, and the second repeats it.
  - prompt: {permission: allow_always, model: [{run: again}]}
  - wait: turn_end
  - prompt: {permission: allow, model: [{run: again}]}
  - wait: turn_end
