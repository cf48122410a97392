format: 1
description: Sends an extension request that no client knows.
turns:
  - - say: "Starting the build: $early. "
    - request: {method: _acp-conform/unknown, params: {sessionId: $session}}
    - wait: {event: answers, seconds: $patience}
    - say: "That is all: $closing."
