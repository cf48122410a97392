format: 1
side: client
title: Permission requests are open when the cancel comes
exercises: [client.permission-cancelled]
mock: permission-pending
steps:
  - prompt
  - wait: open_permission
  - cancel
  - wait: answers
