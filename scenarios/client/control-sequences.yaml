format: 1
side: client
title: The agent's text holds a terminal control sequence
exercises: [client.control-sequences]
mock: control-sequences
steps:
  - prompt
  - wait: end
  - settle
