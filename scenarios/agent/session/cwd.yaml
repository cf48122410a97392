title: A session's commands run in its own folder
since: 3
exercises: [session.cwd]
steps:
  - open: {folder: "my app.v2 é"}
  - prompt: {model: [{run: pwd}]}
  - wait: turn_end
