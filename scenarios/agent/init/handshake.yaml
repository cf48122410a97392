title: What initialize advertises, and a login by a method that it did not
exercises: [init.info, auth.terminal-offered, auth.unknown-method, auth.status]
steps:
  - initialize
  - authenticate: acp-conform-unknown
