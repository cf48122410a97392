title: Load a session whose last turn was cancelled while a command ran
exercises: [session.replay, session.replay-settled, tool.history]
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [[{run: long}], [hold]]}
  - wait: command_running
  - watch: 0.5
  - cancel
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load
  - prompt: {model: [text]}
  - wait: turn_end
