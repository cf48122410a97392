format: 1
description: Keeps working after the cancel, and never answers the prompt.
settings:
  interval: 0.5
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - repeat:
        until: next_prompt
        steps:
          - say: "."
          - sleep: $interval
    - wait: forever
