format: 1
side: client
since: 3
title: A real agent's turn with reasoning, a plan, an edit, a command and permissions
exercises: [client.survives-updates, client.reply-intact, client.updates-shown]
mock: "{variant}-work"
protocols: [1]
variants: {claude: {}, codex: {}, gemini: {}, opencode: {}, qwen: {}}
steps:
  - prompt
  - wait: allowed
  - settle
