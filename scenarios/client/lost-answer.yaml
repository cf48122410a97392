format: 1
side: client
title: The agent exits before it has answered the prompt
exercises: [client.prompt-resent]
mock: lost-answer
protocols: [2]
steps:
  - prompt
  - wait: gone
  - settle
