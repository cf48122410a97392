format: 1
description: Ignores the cancel that a model change or a forced stop sends. The next turn works, wherever it runs.
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - wait: forever
