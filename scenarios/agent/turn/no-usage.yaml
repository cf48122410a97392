title: The provider reports no usage
exercises: [usage.omitted, turn.completes]
steps:
  - prompt: {model: [text, no_usage]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
