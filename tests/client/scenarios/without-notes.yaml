side: client
title: A script as release 0.1 allowed it, with no notes
exercises: [client.agent-name, client.usage-omitted]
mock:
  turns: [[say: "Done: $answer."]]
steps: [prompt, wait: end, settle]
