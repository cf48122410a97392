format: 1
description: In version 2, ends its turn with a silent terminal and a tool call still at work.
settings:
  listed: true  # whether its states list them
  stopped: false  # whether the turn waits for a cancel
turns:
  - - say: "Starting the server: $early. "
    - when:
        version: 2
        steps:
          - note: {event: background, markers: [$serve, $watch]}
          - update: {sessionUpdate: terminal_update, terminalId: server, command: serve}
          - tool: {id: serve, title: Serve $serve, terminal: server}
          - tool: {id: watch, title: Watch $watch}
          - when:
              given: $listed
              steps:
                - background: [{type: terminal, terminalId: server}, watch]
    - when:
        given: $stopped
        steps:
          - wait: cancel
