format: 1
description: Sends each kind of update that needs no capability, made from the schema.
settings:
  optional: present  # or absent, or nulls
modes: [usual, sample]
turns:
  - - say: "Starting: $opening. "
    - walk: $optional
    - say: "That is all: $closing."
