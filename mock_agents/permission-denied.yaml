format: 1
description: Asks for permission once, and goes on without the tool.
turns:
  - - say: "One thing needs your approval: $early. "
    - ask: Deploy $deploy
    - wait: answers
    - close_tools: failed
    - say: "That is all: $closing."
