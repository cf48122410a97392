format: 1
side: client
title: A terminal in a tool call is released, and its output holds a control sequence
exercises: [client.released-output]
mock: embedded-terminal
protocols: [1]
steps:
  - prompt
  - needs: terminal
  - wait: services
  - settle
