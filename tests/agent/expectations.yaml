title: A command succeeds
steps:
  - prompt: {model: [{run: ok}]}
  - expect: {stop_reason: end_turn, tool_statuses: [completed]}
