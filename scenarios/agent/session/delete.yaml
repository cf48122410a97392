title: Delete a stored session, twice, and one that never was
exercises: [session.delete, session.delete-again]
without_model: true
steps:
  - open: {folder: here}
  - prompt: {model: [text]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - delete
  - list: {folder: here}
  - delete
  - delete: {id: acp-conform-unknown}
