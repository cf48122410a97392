format: 1
description: Exits after its first turn. The next process replays an old answer when the session is loaded.
replay: "An earlier answer: $replayed. "
turns:
  - - say: "Here is the answer: $answer."
    - end: end_turn
    - sleep: 0.3
    - disconnect: 0
