format: 1
description: Offers session/load, but refuses it with -32602. It exits after its first turn.
refuses: {session/load: -32602}
turns:
  - - say: "Here is the answer: $answer."
    - end: end_turn
    - sleep: 0.3
    - disconnect: 0
