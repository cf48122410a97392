title: The model reads, edits and writes with each file tool that it is offered
since: 2
exercises: [content.edit]
steps:
  # The later calls change the files that the first round has read.
  - prompt:
      model:
        - [{read: absolute, each: true}, read, read]
        - [{write: existing}]
        - [{edit: true, each: true}]
        - [{write: absolute, each: true}]
        - [text]
  - wait: turn_end
