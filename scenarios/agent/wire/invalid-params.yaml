title: Requests that lack a required field
exercises: [wire.invalid-params, wire.survives]
steps:
  - send: {id: no-cwd, method: session/new, params: {mcpServers: []}}
  - ping
  - open
  - watch: 0.2  # for a greeting
  - send: {id: no-prompt, method: session/prompt, params: {sessionId: "{session}"}}
  - ping
