title: The client withdraws a prompt with $/cancel_request
exercises: [wire.cancel-request]
protocols: [1]
steps:
  - prompt: {model: [text, hold, text]}
  - wait: model_held
  - withdraw
  - ping
  # An agent is free to ignore it, and then the turn must be able to finish.
  - release
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
