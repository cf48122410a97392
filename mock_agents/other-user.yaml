format: 1
description: In version 2, reports another user's message just before the prompt's own, and one after it.
interjection: "From elsewhere: $before."
turns:
  - - say: "Starting the build: $early. "
    - when:
        version: 2
        steps:
          - sleep: 0.3
          - update:
              sessionUpdate: user_message_chunk
              messageId: $other
              content: {type: text, text: "From elsewhere: $after."}
          - note: {event: interjection, markers: [$after]}
    - say: "That is all: $closing."
