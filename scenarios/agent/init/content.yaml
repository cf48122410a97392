title: A resource link, and each type of content that the agent advertises
since: 3
exercises: [prompt.content, prompt.resource-marked]
without_model: true
steps:
  - prompt: {content: [resource_link], model: [text]}
  - wait: turn_end
  - prompt: {content: [resource], model: [text]}
  - wait: turn_end
  - prompt: {content: [blob], model: [text]}
  - wait: turn_end
  - prompt: {content: [image], model: [text]}
  - wait: turn_end
  - prompt: {content: [audio], model: [text]}
  - wait: turn_end
  - prompt: {text: "/no-such-command {word}", model: [text]}
  - wait: turn_end
  - prompt: {text: "/usr/bin is a path, and {word} no command.", model: [text]}
  - wait: turn_end
  - prompt: {verbatim: true, content: [resource_link], model: [text]}
  - wait: turn_end
