title: The model writes a file and runs a command in the read-only mode
exercises: [setting.read-only]
since: 2
steps:
  - choose: read_only_mode
  # The user may permit what the mode does not, so every request is rejected. That may end a turn, hence two.
  - prompt: {permission: reject, model: [{write: inside}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{run: ok}]}
  - wait: turn_end
