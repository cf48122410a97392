title: Each session method straight after session/new, and on a session that is closed
since: 3
exercises: [wire.response, turn.completes]
steps:
  - open
  - cancel
  - list: {optional: true}
  - fork: {optional: true}
  - resume: {optional: true}
  - load: {optional: true}
  - close: {optional: true}
  - send: {method: session/cancel, params: {sessionId: "{former}"}}
  - list: {optional: true}
  - fork: {optional: true}
  - close: {optional: true}
  - resume: {optional: true}
  - close: {optional: true}
  - load: {optional: true}
  - close: {optional: true}
  - delete: {optional: true}
  - prompt: {session: next, model: [text]}
  - wait: turn_end
