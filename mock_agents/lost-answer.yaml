format: 1
description: Exits before it has answered the prompt. The next process answers it, once the session is restored.
answers_last: true
turns:
  - - say: "Starting the build: $early. "
    - when:
        restored: false
        steps:
          - sleep: 0.3
          - disconnect: 1
    - say: "That is all: $closing."
