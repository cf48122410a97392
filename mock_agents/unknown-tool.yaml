format: 1
description: Updates a tool call that it never announced.
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: ghost, status: completed, announce: false}
    - sleep: 0.3
    - say: "That is all: $closing."
