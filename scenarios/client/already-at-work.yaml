format: 1
side: client
title: A session is at work when it is opened
exercises: [client.initial-state]
mock: already-at-work
protocols: [2]
variants:
  new: {}
  resumed: {opened: resumed, exits: true}
steps:
  - prompt
  - {wait: gone, variant: resumed}
  - {settle: {}, variant: resumed}
  - {prompt: {}, variant: resumed}
  - wait: end
  - settle
