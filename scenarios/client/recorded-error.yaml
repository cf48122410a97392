format: 1
side: client
since: 3
title: A real agent's report of its provider's error
exercises: [client.error-shown]
mock: "{variant}-error"
protocols: [1]
variants: {claude: {}, gemini: {}, opencode: {}, qwen: {}}
steps:
  - prompt
  - wait: end
  - settle
