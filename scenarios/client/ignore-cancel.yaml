format: 1
side: client
title: The agent ignores the cancel
exercises: [client.confirms-cancel, client.shows-stopping]
mock: ignore-cancel
steps:
  - prompt
  - wait: output
  - cancel
  - wait: stop_wait
  - settle
