title: List the sessions of two folders, of an empty one, with a made-up cursor, and after setting a title
since: 3
exercises: [session.list, session.listed, session.list-cursor, session.title]
without_model: true
steps:
  - open: {session: first, folder: here}
  - prompt: {model: [text]}
  - wait: turn_end
  - open: {session: second, folder: here}
  - prompt: {model: [text]}
  - wait: turn_end
  - open: {session: third, folder: "my app.v2 é"}
  - prompt: {model: [text]}
  - wait: turn_end
  - list: {folder: here}
  - list: {folder: "my app.v2 é"}
  - list: {folder: empty}
  - list
  - list: {cursor: acp-conform-unknown}
  - set_title: {session: first}
  - list: {folder: here}
  - set_title: {id: acp-conform-unknown}
