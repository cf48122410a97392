title: A resource link, and each type of content that the agent advertises
exercises: [prompt.content, prompt.resource-marked]
without_model: true
steps:
  - prompt: {content: [resource_link], model: [text]}
  - wait: turn_end
  - prompt: {content: [resource], model: [text]}
  - wait: turn_end
  - prompt: {content: [image], model: [text]}
  - wait: turn_end
  - prompt: {content: [audio], model: [text]}
  - wait: turn_end
