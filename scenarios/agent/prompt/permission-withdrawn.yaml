title: The client cancels, leaves the permission request open, and allows it too late
exercises: [permission.withdrawn]
protocols: [2]
steps:
  - prompt: {permission: hold, model: [{run: ok}]}
  - wait: permission
  - cancel: {leave_permissions: true}
  - wait: withdrawal
  - wait: turn_end
  - answer: allow
  - watch: 0.5
  - prompt: {model: [text]}
  - wait: turn_end
