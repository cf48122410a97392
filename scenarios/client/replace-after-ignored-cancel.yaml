format: 1
side: client
title: The user moves on, and the agent ignores the cancel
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
  - wait: stop_wait
  - prompt
  - wait: end
  - settle
  - wait: retired
