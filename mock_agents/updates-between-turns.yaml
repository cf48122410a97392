format: 1
description: Sends a title and some text after its turn has ended.
turns:
  - - say: "The build goes on in the background: $early. "
    - end: end_turn
    - sleep: 0.1
    - say: "The build is finished: $afterwards. "
    - update: {sessionUpdate: session_info_update, title: A mock session}
