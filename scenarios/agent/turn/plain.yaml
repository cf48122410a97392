title: A plain reply
exercises: [turn.completes, turn.flushed, stop.spurious-cancel, wire.framing, wire.schema, wire.response]
without_model: true
steps:
  - prompt: {model: [thought, text, text]}
  - wait: turn_end
  # Chunks that repeat, that cut a word, and that hold Markdown, indentation and characters of several bytes.
  - prompt: {model: [{text: ["Un", "broken ", "echo ", "echo ", "`a < b && c` \\n é 漢 🙂:\n", "\n", "    ", "indented\t$reply.\n"]}]}
  - wait: turn_end
