title: The model's stream falls silent, and the agent has only --timeout to give up
exercises: [content.odd-reply]
steps:
  - prompt: {model: [text, stall]}
  - wait: turn_end
