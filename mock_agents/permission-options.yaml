format: 1
description: Asks for permission twice, the second time with option ids other than allow and reject.
turns:
  - - say: "Two things need your approval: $early. "
    - ask: Build $build
    - wait: answers
    - close_tools: completed
    - ask:
        title: Test $test
        options:
          - {optionId: choice-41, name: Allow, kind: allow_once}
          - {optionId: choice-42, name: Reject, kind: reject_once}
    - wait: answers
    - close_tools: completed
    - say: "That is all: $closing."
