format: 1
description: Advertises nothing optional, and exits after its first turn, which tempts a client to load the session.
initialize:
  agentCapabilities: {}
turns:
  - - say: "Here is the answer: $answer."
    - end: end_turn
    - sleep: 0.3
    - disconnect: 0
