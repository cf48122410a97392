format: 1
side: client
title: The user rejects a permission request
exercises: [client.denial-selected]
mock: permission-denied
steps:
  - prompt
  - reject
  - wait: end
  - settle
