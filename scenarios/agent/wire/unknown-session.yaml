title: A cancel and a prompt for a session that does not exist
exercises: [session.unknown, wire.survives]
steps:
  - session: main
  - send: {method: session/cancel, params: {sessionId: acp-conform-unknown}}
  - ping
  - send:
      id: unknown-session
      method: session/prompt
      params: {sessionId: acp-conform-unknown, prompt: [{type: text, text: Please answer in one short sentence.}]}
  - ping
