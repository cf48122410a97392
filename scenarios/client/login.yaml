format: 1
side: client
since: 2
title: A session opens only after a login
exercises: [client.authenticates]
mock: login
steps:
  - prompt
  - wait: end
