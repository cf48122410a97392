title: List the sessions of two folders, of an empty one, and with a made-up cursor
exercises: [session.list, session.listed, session.list-cursor]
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
