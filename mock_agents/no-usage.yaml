format: 1
description: Answers at once, and reports no usage.
turns:
  - - note: no-usage
    - note: no-title
    - say: "Here is the answer: $answer."
    - end: end_turn
