title: The model writes malformed arguments, and calls a tool that does not exist
since: 2
exercises: [content.odd-reply, turn.completes]
steps:
  - prompt: {model: [[malformed], [text]]}
  - wait: turn_end
  - prompt: {model: [[unknown_tool], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
