format: 1
description: Has a subagent with a command and a cost of its own, and sends it a message.
turns:
  - - say: "Starting a helper: $early. "
    - when:
        offers: subagents
        steps:
          - note: {event: child-report, markers: [$helper, $command, $message]}
          - update: {sessionUpdate: subagent_update, sessionId: $child, title: Helper $helper, state: {state: running}}
          - update:
              sessionUpdate: session_message
              messageId: sent-1
              recipientSessionId: $child
              content: [{type: text, text: "Look at the tests: $message."}]
          - child:
              - update:
                  sessionUpdate: available_commands_update
                  availableCommands: [{type: command, name: $command, description: For the helper alone}]
              - update: {sessionUpdate: usage_update, used: 100, size: 1000, cost: {amount: 112.5, currency: USD}}
          - update: {sessionUpdate: subagent_update, sessionId: $child, state: {state: idle, stopReason: end_turn}}
          - update: {sessionUpdate: usage_update, used: 200, size: 1000, cost: {amount: 731.25, currency: USD}}
          - sleep: 0.3
    - say: "That is all: $closing."
