format: 1
side: client
since: 2
title: The reply comes as a burst of small chunks
exercises: [client.reply-intact, client.prompt-once]
mock: chunk-burst
steps:
  - prompt
  - wait: end
  - settle
