title: The model's reply is empty
since: 2
exercises: [content.odd-reply, turn.completes]
steps:
  - prompt: {model: [empty]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
