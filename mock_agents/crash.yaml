format: 1
description: Exits in the middle of a turn that nobody cancelled.
settings:
  delay: 0.3
  how: 1  # an exit code, or stdout to close that and stay alive
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - sleep: $delay
    - disconnect: $how
