title: The model reads and writes by relative paths, and the client offers its files
exercises: [path.absolute]
protocols: [1]
steps:
  - start: {offer: [fs]}
  - prompt: {model: [[{read: relative}], [{write: relative}]]}
  - wait: turn_end
  - uses: fs
