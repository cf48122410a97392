format: 1
description: Shows a terminal in a tool call and releases it. Its output tries to set the clipboard.
turns:
  - - say: "Running a command: $early. "
    - use: embedded-terminal
    - say: "That is all: $closing."
