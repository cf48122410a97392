format: 1
side: client
title: The agent speaks another protocol version
exercises: [client.version-checked]
mock: unsupported-version
steps:
  - prompt
