title: Each session method after a turn, and on a session that is deleted
since: 3
exercises: [wire.response, turn.completes]
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - other_methods
  - list: {optional: true}
  - resume: {optional: true}
  - load: {optional: true}
  - prompt: {model: [text]}
  - wait: turn_end
  - fork: {optional: true, as: copy}
  - prompt: {model: [text]}
  - wait: turn_end
  - session: main
  - close: {optional: true}
  - send: {id: closed, method: session/prompt, params: {sessionId: "{former}", prompt: [{type: text, text: Hello.}]}}
  - delete: {optional: true}
  - send: {method: session/cancel, params: {sessionId: "{former}"}}
  - list: {optional: true}
  - fork: {optional: true}
  - resume: {optional: true}
  - load: {optional: true}
  - close: {optional: true}
  - delete: {optional: true}
  - send: {id: deleted, method: session/prompt, params: {sessionId: "{former}", prompt: [{type: text, text: Hello.}]}}
