format: 1
side: client
title: A plan loses an entry
exercises: [client.plan-replaced]
mock: revised-plan
steps:
  - prompt
  - wait: end
  - settle
