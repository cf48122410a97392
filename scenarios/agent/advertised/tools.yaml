title: Each tool that no other scenario calls, with arguments made from its schema
since: 3
exercises: [prompt.answered]
steps:
  - start: {offer: [fs-read, extras]}
  - open: {folder: tools}
  - advertised: tools
  - close_stdin
  - wait: stored
  - start: {offer: [fs-read, extras]}
  - load: {optional: true}
