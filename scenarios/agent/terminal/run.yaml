title: A command runs in the client's terminal
exercises: [terminal.released, tool.finalized]
protocols: [1]
steps:
  - start: {offer: [terminal]}
  - prompt: {model: [[{run: ok}], [{run: fail}]]}
  - wait: turn_end
  - uses: terminal
  - wait: terminals_released
