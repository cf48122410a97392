title: List the sessions of two folders, of an empty one, with a made-up cursor, and after setting a title
exercises: [session.list, session.listed, session.list-cursor, session.title]
without_model: true
steps:
  - open: {session: first, folder: here}
  - prompt: {model: [text]}
  - wait: turn_end
  - open: {session: second, folder: here}
  - prompt: {model: [text]}
  - wait: turn_end
  - open: {session: third, folder: there}
  - prompt: {model: [text]}
  - wait: turn_end
  - list: {folder: here}
  - list: {folder: there}
  - list: {folder: empty}
  - list
  - list: {cursor: acp-conform-unknown}
  - set_title: {session: first}
  - list: {folder: here}
  - set_title: {id: acp-conform-unknown}
