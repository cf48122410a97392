format: 1
description: Sends its reply as many small chunks in one write, cut as a model's tokens are.
turns:
  - - say: "First comes $first.\n\n"
    - burst: ["Then", " ", "$a", " stream", "ing", " text ", "arr", "ives", " $b ", "in", " ", "pie", "ces", ",", " so", " so",
              " small ", "", "$c", " that", " ever", "y", " one ", "matters", ": ", "$d", "."]
