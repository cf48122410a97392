title: A permission request is cancelled with more commands waiting
exercises: [permission.respected, tool.finalized, tool.history]
steps:
  - prompt: {permission: hold, model: [{run: ok}, {run: ok}, {run: ok}]}
  - wait: permission
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
