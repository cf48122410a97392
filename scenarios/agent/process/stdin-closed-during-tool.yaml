title: stdin closes while a command runs
exercises: [process.exits]
steps:
  - prompt: {model: [[{run: long}], [hold]]}
  - wait: command_running
  - close_stdin
  - wait: exit
