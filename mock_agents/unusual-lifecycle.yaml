format: 1
description: In version 2, uses the freedom that the prompt lifecycle gives, and answers each prompt last of all.
answers_last: true
turns:
  - - say: "Starting the build: $early. "
    - when:
        version: 2
        steps:
          - note: unusual-lifecycle
          - update: {sessionUpdate: state_update, state: running}
          - update: {sessionUpdate: state_update, state: _acp-conform/unknown}
          - sleep: 0.3
          - update: {sessionUpdate: state_update, state: running}
          - update: {sessionUpdate: agent_thought_chunk, messageId: $shared, content: {type: text, text: "Nearly there."}}
          - update:
              sessionUpdate: agent_message_chunk
              messageId: $shared
              content: {type: text, text: "That is all: $closing."}
          - end: none
  - - say: "Starting the tests: $early. "
    - when:
        version: 2
        steps:
          - note: unusual-lifecycle
          - say: "Here is the answer: $answer."
          - end: _acp-conform/unknown
