format: 1
side: client
since: 2
title: The user closes a session, and the agent offers session/close
exercises: [client.close-sent]
mock: closable
protocols: [1]
steps:
  - prompt
  - wait: end
  - settle
  - close
  - settle
