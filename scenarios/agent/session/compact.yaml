title: The user has the conversation compacted, and closes the session
exercises: [compaction.finalized]
steps:
  - start: {offer: [fs-read, extras]}
  - prompt: {model: [text]}
  - wait: turn_end
  - command: compact
  - close
  - watch: 0.4
