title: The provider says that the conversation is too long
since: 3
exercises: [content.odd-reply]
steps:
  - prompt: {model: [[thought, read], [text]]}
  - wait: turn_end
  - prompt: {model: [overflow]}
  - wait: turn_end
