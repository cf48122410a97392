format: 1
description: Sends text with a control sequence that moves a terminal's cursor back over a word.
turns:
  - - say: "$before $covered\e[10D$cover\n\n"
    - say: "That is all: $closing."
