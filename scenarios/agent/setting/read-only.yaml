title: The model writes a file and runs a command in the read-only mode
exercises: [setting.read-only]
since: 2
steps:
  - choose: read_only_mode
  # An agent cannot know what a command does, so it may leave that to the user even in this mode.
  - prompt: {permission: reject, model: [{run: ok}]}
  - wait: turn_end
  - prompt: {model: [{write: inside}]}
  - wait: turn_end
