format: 1
description: Ignores the cancel, the end of its input and SIGTERM.
ignores: [end_of_input, sigterm]
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - wait: forever
