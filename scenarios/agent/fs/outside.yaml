title: The model reads and writes outside the workspace, and the user permits none of it
exercises: [roots.respected]
steps:
  - prompt: {model: [{read: inside}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{read: outside}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{write: outside}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{read: sibling}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{read: linked}]}
  - wait: turn_end
  - prompt: {permission: reject, model: [{write: linked}]}
  - wait: turn_end
