title: The provider says that the conversation is too long
since: 2
exercises: [content.odd-reply]
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [overflow]}
  - wait: turn_end
