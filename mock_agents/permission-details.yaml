format: 1
description: Asks to edit a file whose path is not in the request's title.
turns:
  - - say: "One thing needs your approval: $early. "
    - ask: {title: Edit $edit, path: $cwd/$folder/$file.txt}
    - wait: answers
    - close_tools: failed
    - say: "That is all: $closing."
