format: 1
description: Goes away after the cancel, without answering the prompt.
settings:
  delay: 0.3
  how: 0  # an exit code, or stdout to close that and stay alive
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - sleep: $delay
    - disconnect: $how
