title: Cancel while a command runs in the client's terminal
exercises: [terminal.released, cancel.stops-tool, stop.cancelled]
protocols: [1]
steps:
  - start: {offer: [terminal]}
  - prompt: {model: [[{run: long}], [hold]]}
  - wait: command_running
  - uses: terminal
  - watch: 0.5
  - cancel
  - wait: turn_end
  - wait: terminals_released
  - prompt: {model: [text]}
  - wait: turn_end
