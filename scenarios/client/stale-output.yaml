format: 1
side: client
title: The old turn's output arrives during the next turn
exercises: [client.no-overlap, client.no-stale-output]
mock: stale-output
steps:
  - prompt
  - wait: output
  - cancel
  - settle
  - prompt
  - wait: end
  - settle
