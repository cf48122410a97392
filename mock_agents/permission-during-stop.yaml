format: 1
description: Ignores the cancel, and then asks for permission.
settings:
  delay: 0.3
  keep_asking: 0  # for this many seconds more
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - sleep: $delay
    - ask: Deploy $deploy
    - repeat:
        seconds: $keep_asking
        steps:
          - sleep: $delay
          - ask: Deploy $deploy
    - wait: forever
