format: 1
side: client
since: 3
title: The first permission option is allow_always
exercises: [client.permission-options]
mock: always-first
steps:
  - prompt
  - allow
