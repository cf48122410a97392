format: 1
side: client
title: The agent asks for permission during the stop wait
exercises: [client.late-permission]
mock: permission-during-stop
variants:
  once: {}
  keeps-asking: {keep_asking: 600}
steps:
  - prompt
  - wait: output
  - cancel
  - wait: permission
  - wait: answers
  - {wait: stop_wait, variant: keeps-asking}
  - {wait: answers, variant: keeps-asking}
