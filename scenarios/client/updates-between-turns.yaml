format: 1
side: client
title: Updates arrive between two turns
exercises: [client.idle-updates]
mock: updates-between-turns
steps:
  - prompt
  - wait: end
  - wait: idle_update
  - settle
  - prompt
  - wait: end
  - settle
