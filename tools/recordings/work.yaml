title: Reasoning, a plan, an edit, a command and their permissions
steps:
  - prompt: {model: [[thought, plan], [read], [edit], [run], [{text: ["First $one and", " then $two, and at", " last $three."]}]]}
  - wait: turn_end
