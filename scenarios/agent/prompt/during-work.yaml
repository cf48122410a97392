title: A second prompt comes while the first is being worked on
exercises: [prompt.during-work, prompt.inserted, state.reported]
protocols: [2]
steps:
  - prompt: {turn: first, model: [text, hold, text]}
  - wait: model_held
  - wait: accepted
  - prompt: {turn: second, model: [text]}
  - ping
  - release: first
  - wait: {for: turn_end, turn: first}
  - wait: {for: turn_end, turn: second}
