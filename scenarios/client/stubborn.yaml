format: 1
side: client
title: The agent ignores the cancel, the end of input and SIGTERM
exercises: [client.retires-agent]
mock: stubborn
steps:
  - prompt
  - wait: output
  - cancel
  - wait: stop_wait
  - quit: {optional: true}
  - wait: retired
