title: The client fails a permission request with a known code, and then with an unknown one
exercises: [error.unknown-code]
steps:
  - prompt: {permission: error, model: [{run: ok}]}
  - wait: turn_end
  - prompt: {permission: unknown-error, model: [{run: ok}]}
  - wait: turn_end
