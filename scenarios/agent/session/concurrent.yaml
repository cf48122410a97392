title: Two sessions, each with a turn under way
exercises: [session.unique-id, session.isolated]
steps:
  - session: one
  - session: other
  - prompt: {session: one, model: [text]}
  - wait: turn_end
  - prompt: {session: other, model: [text]}
  - wait: turn_end
  - prompt: {session: one, turn: one, model: [text, hold, text]}
  - wait: model_held
  - prompt: {session: other, turn: other, model: [text]}
  - release: one
  - wait: {for: turn_end, turn: one}
  - wait: {for: turn_end, turn: other}
