title: The user has the conversation compacted, and closes the session
since: 3
exercises: [compaction.finalized]
steps:
  - start: {offer: [fs-read, extras]}
  - prompt: {model: [text]}
  - wait: turn_end
  - command: compact
  - close: {optional: true}
  - watch: 0.4
