title: Cancel while a command runs
exercises: [stop.cancelled, tool.finalized, tool.truthful, cancel.stops-tool, cancel.quiet, tool.history]
steps:
  - prompt: {model: [[{run: long}], [hold]]}
  - wait: command_running
  # Some agents treat a command that has only just begun differently.
  - watch: 0.5
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
