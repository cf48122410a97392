title: Requests that lack a required field
exercises: [wire.invalid-params, wire.survives]
steps:
  - send: {id: no-cwd, method: session/new, params: {mcpServers: []}}
  - ping
  - send: {id: no-prompt, method: session/prompt, params: {sessionId: "{session}"}}
  - ping
