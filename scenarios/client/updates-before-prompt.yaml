format: 1
side: client
title: Updates arrive before the first prompt
exercises: [client.idle-updates]
mock: updates-before-prompt
steps:
  - prompt
  - wait: end
  - settle
