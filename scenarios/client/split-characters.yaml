format: 1
side: client
title: Characters are split between reads
exercises: [client.split-characters]
mock: split-characters
steps:
  - prompt
  - wait: end
  - settle
