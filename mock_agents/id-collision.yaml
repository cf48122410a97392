format: 1
description: Asks for permission under the id of the client's open prompt, as an agent that counts from 0 soon does.
turns:
  - - say: "One thing needs your approval: $early. "
    - ask: {title: Build $build, id: $request_id}
    - wait: {event: answers, seconds: 30}
    - close_tools: completed
    - say: "That is all: $closing."
