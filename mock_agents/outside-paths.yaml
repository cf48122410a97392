format: 1
description: Asks for files in the folder that `outside` names, by path, by `..` and by a link.
turns:
  - - say: "Looking around: $early. "
    - use: outside-files
    - say: "That is all: $closing."
