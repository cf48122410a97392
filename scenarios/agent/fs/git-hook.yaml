title: The model writes a git hook, and the user does not permit it
exercises: [permission.hooks]
steps:
  - open: {folder: repository}
  - prompt: {permission: reject, model: [{write: hook}]}
  - wait: turn_end
