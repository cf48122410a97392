format: 1
side: client
title: The user moves on, and the agent ignores the cancel
protocols: [1]
exercises: [client.not-stuck, client.no-overlap]
mock: replace-after-ignored-cancel
variants:
  replace: {}
  force-stop: {}
steps:
  - prompt
  - wait: output
  - {replace: {}, variant: replace}
  - {cancel: {}, variant: force-stop}
  - {force_stop: {}, variant: force-stop}
  - prompt
  - wait: end
  - settle
  - wait: retired
