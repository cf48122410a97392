format: 1
side: client
since: 3
title: A real agent's answer to a cancel while it streams
exercises: [client.cancel-sent]
mock: "{variant}-cancel"
protocols: [1]
variants: {claude: {}, codex: {}, gemini: {}, opencode: {}, qwen: {}}
steps:
  - prompt
  - wait: output
  - cancel
  - wait: end
  - settle
