format: 1
side: client
title: The agent sends an unknown type of option and kind of update
exercises: [client.unknown-notifications]
mock: unknown-kinds
steps:
  - prompt
  - wait: end
  - settle
