title: The model reads a file in the working directory, and one in an additional directory
exercises: [setting.additional-directories]
since: 2
steps:
  - open: {additional: true}
  - prompt: {model: [{read: inside}]}
  - wait: turn_end
  - prompt: {model: [{read: additional}]}
  - wait: turn_end
