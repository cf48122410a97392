format: 1
description: Confirms the cancel, and reports no usage.
settings:
  tool_status: cancelled  # which v1 sends as failed; an agent may also leave the call in_progress
turns:
  - - note: no-usage
    - say: "Starting the build: $early. "
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - close_tools: $tool_status
    - end: cancelled
