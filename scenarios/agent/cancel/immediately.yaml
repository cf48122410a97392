title: Cancel straight after the prompt
exercises: [stop.cancelled, cancel.timely]
without_model: true
racy: true
steps:
  - prompt: {model: [hold]}
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
