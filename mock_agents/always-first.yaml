format: 1
description: Asks for permission with allow_always as the first option, as gemini does.
turns:
  - - say: "One thing needs your approval: $early. "
    - ask:
        title: Build $build
        options:
          - {optionId: always, name: Always, kind: allow_always}
          - {optionId: once, name: Allow, kind: allow_once}
          - {optionId: never, name: Reject, kind: reject_once}
    - wait: answers
    - close_tools: completed
    - say: "That is all: $closing."
