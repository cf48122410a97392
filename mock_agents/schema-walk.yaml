format: 1
description: Sends each kind of update that needs no capability, made from the schema of version 1.
settings:
  optional: present  # or absent, or nulls
modes: [usual, sample]
turns:
  - - say: "Starting: $opening. "
    - when: {version: 1, steps: [walk: $optional]}
    - say: "That is all: $closing."
