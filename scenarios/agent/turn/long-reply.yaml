title: A reply of many chunks
exercises: [turn.completes, turn.flushed]
steps:
  - prompt: {model: [{text: "$word ", repeat: 400}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
