title: The model reads, edits and writes with each file tool that it is offered
since: 3
exercises: [content.edit]
steps:
  - open: {folder: "my app.v2 é"}
  # The later calls change the files that the first round has read. Its write keeps an agent going that cannot read.
  - prompt:
      model:
        - [{read: absolute, each: true}, read, read, {write: absolute, each: true}]
        - [{edit: true, each: true}]
        - [{write: existing}]
        - [text]
  - wait: turn_end
  - prompt: {model: [[{read: crlf}, {read: empty}, {read: image}, {read: large}], [edit], [text]]}
  - wait: turn_end
