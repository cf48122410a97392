format: 1
side: client
title: A turn in an open session fails for want of a login
exercises: [client.auth-errors]
mock: logged-out
steps:
  - prompt
  - wait: end
  - settle
