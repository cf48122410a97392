format: 1
side: client
title: The agent sends an unknown notification
exercises: [client.unknown-notifications]
mock: unknown-notification
steps:
  - prompt
  - wait: end
  - settle
