title: Each habit with which real services stream tool calls, by itself
since: 3
exercises: [content.habits]
steps:
  - prompt: {model: [[{habit: pieces}, run], [text]]}
  - wait: turn_end
  - prompt: {model: [[{habit: interleaved}, {habit: pieces}, run, run], [text]]}
  - wait: turn_end
  - prompt: {model: [[{habit: merged-finish}, run, run], [text]]}
  - wait: turn_end
  - prompt: {model: [[{habit: stop-after-calls}, run, run], [text]]}
  - wait: turn_end
  - prompt: {model: [[{habit: no-ids}, run, run], [text]]}
  - wait: turn_end
  - prompt: {model: [[{habit: one-index}, run, run], [text]]}
  - wait: turn_end
