title: A turn, a new process, a load and another turn
steps:
  - prompt: {model: [[thought, run], [text]]}
  - wait: turn_end
  - restart
  - load
  - prompt: {model: [{text: ["First $one and", " then $two, and at", " last $three."]}]}
  - wait: turn_end
