title: Characters of several bytes are split between reads
exercises: [wire.utf8]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {text: "Say é, 日本 and 🙂 again.", split: true, model: [text]}
  - wait: turn_end
