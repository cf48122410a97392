title: Each slash command, bare and with its hint, in a git repository
since: 3
exercises: [prompt.answered]
steps:
  - open: {folder: repository, repository: true}
  - advertised: commands
  - close_stdin
  - wait: stored
  - restart
  - list: {optional: true}
  - load: {optional: true}
