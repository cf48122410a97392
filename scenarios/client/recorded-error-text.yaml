format: 1
side: client
since: 3
title: A real agent tells its provider's error as text, and ends with end_turn
exercises: [client.survives-updates]
mock: codex-error
protocols: [1]
steps:
  - prompt
  - wait: end
  - settle
