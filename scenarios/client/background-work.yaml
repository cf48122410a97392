format: 1
side: client
title: Background work outlasts the turn
exercises: [client.background-live]
mock: background-work
protocols: [2]
variants:
  listed: {}
  unreported: {listed: false}
  cancelled: {stopped: true}
steps:
  - prompt
  - {wait: output, variant: cancelled}
  - {cancel: {}, variant: cancelled}
  - wait: end
  - watch: 1
  - settle
