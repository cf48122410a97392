format: 1
description: Asks for permission twice, the second time under a request id that is a string.
turns:
  - - say: "Two things need your approval: $early. "
    - ask: Build $build
    - wait: answers
    - close_tools: completed
    - ask: {title: Test $test, id: request-7}
    - wait: answers
    - close_tools: completed
    - say: "That is all: $closing."
