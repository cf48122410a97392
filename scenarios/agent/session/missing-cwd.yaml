title: A session is asked for in a folder that does not exist
since: 2
exercises: [wire.invalid-params, wire.survives]
without_model: true
steps:
  # The control, which also logs in.
  - open
  - send: {id: missing-cwd, method: session/new, params: {cwd: "{workspace}/acp-conform-unknown", mcpServers: []}}
  - ping
