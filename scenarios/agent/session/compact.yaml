title: The user has the conversation compacted, and closes the session
since: 3
exercises: [compaction.finalized]
steps:
  - start: {offer: [fs-read, extras]}
  - prompt: {model: [[thought, read], [text]]}
  - wait: turn_end
  - command: compact
  - prompt: {model: [text]}
  - wait: turn_end
  - close: {optional: true}
  - watch: 0.4
