title: Load a session in which the model called tools of several kinds
since: 3
exercises: [session.replay, session.context]
steps:
  - open: {folder: "my app.v2 é", mcp: true}
  # One round, since a round ends the turn if the agent has none of its tools.
  - prompt: {model: [[plan], [thought, read, write, plan], [text]]}
  - wait: turn_end
  # Where tools are loaded on demand, the first call searches for it.
  - prompt: {model: [[mcp], [mcp], [text]]}
  - wait: turn_end
  # A replay that stops at one of those calls lacks this turn.
  - prompt: {model: [text]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load
  - prompt: {model: [text]}
  - wait: turn_end
