title: stdin closes with no turn running
exercises: [process.exits]
steps:
  - session: main
  - close_stdin
  - wait: exit
