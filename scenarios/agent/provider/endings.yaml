title: The token limit inside a call, the model's own refusal, reasoning alone, and the rarer finish reasons
since: 3
exercises: [content.odd-reply, provider.request]
steps:
  - prompt: {model: [[{write: absolute, partial: true}, {finish: max_tokens}], [text]]}
  - wait: turn_end
  - prompt: {model: [refuse]}
  - wait: turn_end
  - prompt: {model: [thought, empty]}
  - wait: turn_end
  - prompt: {model: [{empty: context-window}]}
  - wait: turn_end
  - prompt: {model: [{empty: pause}]}
  - wait: turn_end
  - prompt: {model: [{empty: malformed-call}]}
  - wait: turn_end
  - prompt: {model: [{empty: recitation}]}
  - wait: turn_end
  - prompt: {model: [{empty: blocked-prompt}]}
  - wait: turn_end
  - prompt: {model: [{empty: unknown-ending}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
