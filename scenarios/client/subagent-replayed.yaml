format: 1
side: client
title: A loaded session replays a subagent that was running
exercises: [client.child-restored, client.child-sessions]
mock: subagent-replayed
protocols: [1]
steps:
  - prompt
  - needs: subagents
  - wait: gone
  - settle
  - prompt
  - wait: output
  - settle
  - cancel
  - wait: end
