title: Requests and a notification that the agent cannot know
exercises: [wire.unknown-method, wire.survives]
steps:
  - send: {id: extension, method: _acp_conform/unknown, params: {}}
  - ping
  - send: {id: method, method: acp_conform/unknown, params: {}}
  - ping
  - send: {method: _acp_conform/notice, params: {}}
  - ping
