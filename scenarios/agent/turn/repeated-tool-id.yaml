title: The model uses one tool call id twice
exercises: [tool.unique-id, tool.history, tool.finalized]
steps:
  # call_1_2 and call_1_1 are what an agent might rename the second call_1 to.
  - prompt:
      model:
        - [{run: ok, id: call_1}, {run: ok, id: call_1_2}]
        - [{run: ok, id: call_1}]
        - [{run: ok, id: call_1_1}]
        - [text]
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
