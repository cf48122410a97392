format: 1
description: Refuses to open a session, with -32000, until the client has logged in.
login: Log in as $account
turns:
  - - say: "Here is the answer: $answer."
