title: The client leaves out each optional field, and then sends each as null
since: 3
exercises: [capability.any-mix]
steps:
  - start: {omit_capabilities: true}
  - prompt: {model: [text]}
  - wait: turn_end
  - resume: {optional: true}
  - start: {nulls: true}
  - prompt: {session: other, content: [resource_link, resource, image], model: [text]}
  - wait: turn_end
  - choose: mode
  - choose: model
  - list: {optional: true}
  - fork: {optional: true}
  - load: {optional: true}
  - close: {optional: true}
