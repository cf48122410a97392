format: 1
side: client
title: A subagent has a command and a cost, and is sent a message
exercises: [client.child-view, client.child-cost]
mock: subagent-report
steps:
  - prompt
  - needs: subagents
  - wait: end
  - settle
