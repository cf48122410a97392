format: 1
description: Fails with a tool call open, as after a model provider's HTTP 400, and then serves the next prompt.
settings:
  delay: 0.2
  style: error  # or text, for a message and end_turn
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - sleep: $delay
    - fail:
        message: "Request $failure failed: the provider answered HTTP 400."
        style: $style
