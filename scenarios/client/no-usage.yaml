format: 1
side: client
title: The turn ends with no usage
exercises: [client.usage-omitted, client.agent-name]
mock: no-usage
steps:
  - prompt
  - wait: end
  - settle
