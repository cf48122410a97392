title: Commands read stdin, print bytes that are not UTF-8, and print megabytes
since: 2
exercises: [content.stdin, content.result, content.shown, turn.completes]
steps:
  - prompt: {model: [[{run: stdin}], [{run: bytes}], [{run: flood}], [text]]}
  - wait: turn_end
