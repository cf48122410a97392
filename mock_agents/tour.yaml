format: 1
description: Tells a person what to type and when to press stop, and plays the five main faults in turn.
settings:
  patience: 120
turns:
  - - say: "This tour has five steps. In each, do what the reply says. To begin, send: turn2"
  - - note: answers-late
    - say: "Step 1 of 5, a late answer. Press stop now. Wait 3 seconds, then send: turn3 ($early)"
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - sleep: 0.8
    - tool: {id: build, status: completed}
    - say: " This came after the stop, and should be on show: $late."
    - end: end_turn
  - - say: "Step 2 of 5, a provider's error. Wait for it to be shown, then send: turn4 ($early)"
    - tool: {id: build, title: Build $build}
    - sleep: 1
    - fail: "Request $failure failed: the provider answered HTTP 400."
  - - say: "Step 3 of 5, an open permission request. Do not answer it. Press stop, wait 5 seconds, then send: turn5 ($early)"
    - ask: Build $build
    - wait: cancel
    - wait: {event: answers, seconds: 3}
    - close_tools: cancelled
    - end: cancelled
  - - say: "Step 4 of 5, an ignored stop. Press stop now, and answer no request. Wait 5 seconds, then send: turn6 ($early)"
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - sleep: 0.3
    - ask: Deploy $deploy
    - wait: next_prompt
    - sleep: 0.4
    - say: " This belongs to step 4, not to step 5: $stale. "
    - end: end_turn
  - - say: "Step 5 of 5, an agent that goes away. Wait a moment ($opening). "
    - sleep: 1.2
    - say: "Now press stop, which should report an error. That ends the tour: run acp-conform check on the trace ($closing)."
    - wait: cancel
    - sleep: 0.3
    - disconnect: 1
