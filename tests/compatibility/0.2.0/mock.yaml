format: 1
description: After the cancel, finishes its tool, sends a final answer, and ends with end_turn.
settings:
  delay: 0.8  # a client may rightly give up after a second or two
turns:
  - - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - sleep: $delay
    - tool: {id: build, status: completed}
    - say: "The build is finished: $late."
    - end:
        reason: end_turn
        usage: {inputTokens: 11, outputTokens: 7, totalTokens: 18}
