title: The client answers a permission request with an outcome that does not exist
exercises: [permission.unknown-outcome]
steps:
  - prompt: {permission: unknown, model: [{run: ok}]}
  - wait: turn_end
