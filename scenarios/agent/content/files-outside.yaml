title: The model tries each file tool outside the workspace, and the user permits none of it
since: 2
exercises: [roots.respected]
steps:
  - prompt: {permission: reject, model: [{read: outside, each: true}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{write: outside, each: true}]}
  - wait: turn_end
