format: 1
description: Uses the files and terminals that the client advertises, inside the folder that `workspace` names.
turns:
  - - say: "Looking at the project: $early. "
    - use: files
    - use: terminal
    - say: "That is all: $closing."
