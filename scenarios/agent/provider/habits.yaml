title: Each habit of real services' streams, by itself
since: 3
exercises: [content.habits]
steps:
  - prompt: {model: [{habit: null-usage}, text]}
  - wait: turn_end
  - prompt: {model: [{habit: comments}, text]}
  - wait: turn_end
  - prompt: {model: [{habit: empty-chunks}, text]}
  - wait: turn_end
  - prompt: {model: [{habit: merged-finish}, text]}
  - wait: turn_end
  - prompt: {model: [{habit: calls-without-calls}, text]}
  - wait: turn_end
