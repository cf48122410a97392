title: A session's commands run in its own folder
exercises: [session.cwd]
steps:
  - open: {folder: inner}
  - prompt: {model: [{run: pwd}]}
  - wait: turn_end
