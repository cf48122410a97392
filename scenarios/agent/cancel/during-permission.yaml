title: Cancel while a permission request is open
exercises: [stop.cancelled, permission.respected, tool.finalized, cancel.stops-model]
steps:
  - prompt: {permission: hold, model: [{run: ok}]}
  - wait: permission
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
