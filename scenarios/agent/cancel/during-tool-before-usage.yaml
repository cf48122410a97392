title: Cancel while a command runs and the stream has yet to give its usage
exercises: [stop.cancelled, usage.omitted, tool.finalized, cancel.stops-tool]
steps:
  - prompt: {model: [[{run: long}, hold], [hold]]}
  - wait: command_running
  - watch: 0.5
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
