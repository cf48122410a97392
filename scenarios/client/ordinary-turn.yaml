format: 1
side: client
since: 2
title: A turn carries every kind of update that real agents send
exercises: [client.survives-updates, client.updates-shown]
mock: ordinary-turn
steps:
  - prompt
  - wait: end
  - settle
