format: 1
side: client
title: The agent's output has Markdown, links, scripts and a command
exercises: [client.inert-content, client.markdown]
mock: active-content
steps:
  - prompt
  - wait: end
  - settle
  - watch: 0.5
