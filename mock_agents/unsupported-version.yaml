format: 1
description: Answers initialize with a protocol version that no client speaks.
settings:
  version: 99
initialize:
  protocolVersion: $version
turns: []
