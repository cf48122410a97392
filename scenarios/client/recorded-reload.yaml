format: 1
side: client
since: 3
title: A real agent's replay of a loaded session
exercises: [client.survives-updates]
mock: "{variant}-reload"
protocols: [1]
variants: {claude: {}, codex: {}, gemini: {}, opencode: {}, qwen: {}}
steps:
  - prompt
  - wait: allowed
  - wait: gone
  - settle
  - prompt
  - wait: end
  - settle
