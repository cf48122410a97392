title: One prompt holds a link, a resource, an image and a sound, as far as the agent advertises them
since: 2
exercises: [content.prompt]
steps:
  - prompt: {content: [resource_link, resource, image_file, audio], model: [text]}
  - wait: turn_end
