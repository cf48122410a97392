title: The user runs one of the agent's own commands
exercises: [stop.command]
protocols: [2]
steps:
  - command: local
