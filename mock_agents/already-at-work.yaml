format: 1
description: In version 2, reports `running` before it answers session/new or session/resume, and not again for a prompt.
settings:
  opened: new  # or resumed
  exits: false  # after its first turn
at_work: $opened
turns:
  - - say: "Here is the answer: $answer."
    - end: end_turn
    - when:
        given: $exits
        steps:
          - sleep: 0.3
          - disconnect: 0
