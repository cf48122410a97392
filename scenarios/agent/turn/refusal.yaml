title: The model refuses
exercises: [stop.mapping]
steps:
  - prompt: {model: [text, {finish: refusal}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
