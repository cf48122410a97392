title: The client calls the reference agent's extension
exercises: [wire.extensions]
steps:
  - send: {id: custom, method: _reference/version, params: {}}
