title: Content of an unknown type, and an empty idempotency key
exercises: [prompt.rejected]
protocols: [2]
steps:
  - send:
      id: unknown-content
      method: session/prompt
      params: {sessionId: "{session}", prompt: [{type: _acp-conform-unknown}]}
  - send:
      id: empty-key
      method: session/prompt
      params: {sessionId: "{session}", prompt: [{type: text, text: Hello.}], idempotencyKey: ""}
