title: Reasoning, a plan, an edit, a command and their permissions
steps:
  - prompt: {model: [[plan], [read], [edit], [thought, run], [{text: ["First $one and", " then $two, and at", " last $three."]}]]}
  - wait: turn_end
