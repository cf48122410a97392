format: 1
description: Exits after its first turn. The next process replays a subagent that was running, and a stranger's message.
history:
  - {sessionUpdate: subagent_update, sessionId: $child, title: Helper, state: {state: running}, capabilities: {cancel: {}}}
  - {sessionUpdate: session_message, messageId: old-3, senderSessionId: $stranger, content: [{type: text, text: Done.}]}
turns:
  - - say: "Here is the answer: $answer."
    - end: end_turn
    - sleep: 0.3
    - disconnect: 0
  - - say: "Starting the build: $early. "
    - wait: cancel
