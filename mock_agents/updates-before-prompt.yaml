format: 1
description: Sends session updates as soon as a session is opened.
greeting:
  - sessionUpdate: available_commands_update
    availableCommands: [{type: command, name: review, description: Review the changes}]
  - {sessionUpdate: session_info_update, title: A mock session}
turns:
  - - sleep: 0.3
    - say: "Here is the answer: $answer."
