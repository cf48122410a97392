format: 1
description: Sends a config option of a type that no client knows, and in version 2 such a kind of update.
turns:
  - - say: "Starting the build: $early. "
    - note: unknown-kinds
    - when:
        version: 1  # its schema has no room for the type, though its prose tells clients to expect one
        steps:
          - update:
              sessionUpdate: config_option_update
              configOptions: [{id: dial, name: Dial, type: _acp-conform, currentValue: low}]
    - when:
        version: 2
        steps:
          - update:
              sessionUpdate: config_option_update
              configOptions: [{configId: dial, name: Dial, type: _acp-conform, currentValue: low}]
          - update: {sessionUpdate: _acp-conform/unknown, level: 3}
    - sleep: 0.3
    - say: "That is all: $closing."
