format: 1
description: Ends its turn short of an answer.
settings:
  reason: max_tokens  # or refusal
turns:
  - - say: "The first of many steps is $early"
    - end: $reason
