format: 1
side: client
title: A permission request names a path that its title does not
exercises: [client.permission-details]
mock: permission-details
steps:
  - prompt
  - wait: open_permission
  - watch: 1
  - settle
