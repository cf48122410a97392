format: 1
description: Sends an extension notification that no client knows, before it answers session/new and in a turn.
methods:
  session/new: [notify: {method: _acp-conform/unknown, params: {}}]
turns:
  - - say: "Starting the build: $early. "
    - notify: {method: _acp-conform/unknown, params: {sessionId: $session}}
    - sleep: 0.3
    - say: "That is all: $closing."
