format: 1
side: client
title: A loaded session replays its history
exercises: [client.replay-not-live]
mock: replayed-history
protocols: [1]
steps:
  - prompt
  - wait: gone
  - settle
  - prompt
  - wait: end
  - settle
