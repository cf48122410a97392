side: client
title: The agent offers a login in a terminal
exercises: [client.session-setup]
mock:
  initialize:
    authMethods: [{type: terminal, id: tui, name: Log in}]
  turns: []
steps: [prompt, wait: end]
