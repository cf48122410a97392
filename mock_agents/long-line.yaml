format: 1
description: Sends one message on a very long line. Its text is short, so there is no reason not to show it.
settings:
  bytes: 1048576
turns:
  - - say: "Reading the log: $early. "
    - say: {text: "It is long: $long. ", pad: $bytes}
    - sleep: 0.3
    - say: "That is all: $closing."
