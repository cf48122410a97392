title: Requests under a string id, zero, and the largest id that JavaScript can hold
exercises: [wire.response]
steps:
  - send: {id: "a string", method: session/new, params: {cwd: "{workspace}", mcpServers: []}}
  - send: {id: 0, method: _acp_conform/ids, params: {}}
  - send: {id: 9007199254740991, method: session/new, params: {cwd: "{workspace}", mcpServers: []}}
