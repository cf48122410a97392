title: The quota is spent for hours
since: 3
exercises: [content.odd-reply]
steps:
  - prompt: {model: [quota]}
  - wait: told
  - cancel
  - wait: turn_end
