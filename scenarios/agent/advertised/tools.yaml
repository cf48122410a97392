title: Each tool that no other scenario calls, with arguments made from its schema
since: 3
exercises: [prompt.answered]
steps:
  - open: {folder: tools}
  - advertised: tools
  - close_stdin
  - wait: stored
  - restart
  - load: {optional: true}
