format: 1
description: Has three permission requests open when the cancel comes.
settings:
  delay: 3  # how long it waits for their answers
turns:
  - - say: "Three things need your approval: $early. "
    - ask: Build $build
    - ask: Test $test
    - ask: Deploy $deploy
    - wait: cancel
    - wait: {event: answers, seconds: $delay}
    - close_tools: cancelled
    - end: cancelled
