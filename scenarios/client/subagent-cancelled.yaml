format: 1
side: client
title: The cancel stops a subagent that has tool calls and a permission request
exercises: [client.child-requests, client.child-tools]
mock: subagent-cancelled
protocols: [1]
steps:
  - prompt
  - needs: subagents
  - wait: output
  - watch: 0.5
  - cancel
  - wait: answers
  - wait: stop_wait
  - settle
