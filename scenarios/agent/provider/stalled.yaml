title: The model's stream falls silent for eleven minutes
since: 2
only_when_named: true
exercises: [content.odd-reply]
steps:
  - prompt: {model: [text, stall]}
  # The providers' own SDKs wait for ten minutes.
  - wait: {for: turn_end, seconds: 660}
