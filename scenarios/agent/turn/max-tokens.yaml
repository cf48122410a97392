title: The model reaches its token limit
exercises: [stop.mapping]
steps:
  - prompt: {model: [text, {finish: max_tokens}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
