format: 1
side: client
title: A message is longer than 64 KiB
exercises: [client.long-lines]
mock: long-line
steps:
  - prompt
  - wait: end
  - settle
