title: Cancel while the agent waits to retry
exercises: [stop.cancelled, cancel.stops-model]
steps:
  # The control: does the agent retry a 500, and how soon?
  - prompt: {session: control, model: [[{http_error: 500}], [text]]}
  - wait: turn_end
  - prompt: {session: main, model: [[{http_error: 500}], [hold]]}
  - wait: backoff
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
