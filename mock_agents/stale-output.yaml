format: 1
description: Ignores the cancel, and sends the old turn's output in the middle of the next turn.
settings:
  delay: 0.4  # from the next prompt to the old output
  next_turn: 1.2  # how long the next turn takes
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - wait: next_prompt
    - sleep: $delay
    - say: "The old build is finished: $stale. "
    - tool: {id: build, status: completed}
    - end: end_turn
  - - say: "Starting on the new task: $opening. "
    - sleep: $next_turn
    - say: "The new task is done: $closing."
