title: A write and a command under each mode
since: 3
exercises: [prompt.answered]
steps:
  - advertised: modes
