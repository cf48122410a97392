format: 1
description: In version 1, has a subagent with two tool calls and a permission request, which the cancel stops.
turns:
  - - say: "Starting a helper: $early. "
    - when:
        version: 1
        offers: subagents
        steps:
          - update: {sessionUpdate: subagent_update, sessionId: $child, title: Helper, state: {state: running}}
          - child:
              - tool: {id: search, title: Search $search}
              - tool: {id: index, title: Index $index}
              - ask: Deploy $deploy
          - wait: cancel
          - update: {sessionUpdate: subagent_update, sessionId: $child, state: {state: idle, stopReason: cancelled}}
          - sleep: 0.2
          - child:
              - tool: {id: index, status: completed}
          - wait: {event: answers, seconds: 3}
          - say: "The helper has stopped: $closing."
