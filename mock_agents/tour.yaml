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
    - exercises:
        rule: client.late-output
        hint: In step 1, after you press stop, one more sentence should appear.
    - sleep: 0.8
    - tool: {id: build, status: completed}
    - say: " This came after the stop, and should be on show: $late."
    - end: end_turn
  - - say: "Step 2 of 5, a provider's error. Wait for it to be shown, then send: turn4 ($early)"
    - tool: {id: build, title: Build $build}
    - sleep: 1
    - exercises:
        rule: client.error-shown
        hint: In step 2, an error that names HTTP 400 should appear.
    - fail: "Request $failure failed: the provider answered HTTP 400."
  - - say: "Step 3 of 5, an open permission request. Do not answer it. Press stop, wait 5 seconds, then send: turn5 ($early)"
    - ask: Build $build
    - wait: cancel
    - exercises:
        rule: client.permission-cancelled
        hint: In step 3, press stop while the request is open.
    - wait: {event: answers, seconds: 3}
    - close_tools: cancelled
    - end: cancelled
  - - say: "Step 4 of 5, an ignored stop. Press stop now, and answer no request. Wait 5 seconds, then send: turn6 ($early)"
    - tool: {id: build, title: Build $build}
    - wait: cancel
    - exercises:
        rule: client.late-permission
        hint: In step 4, press stop and wait 5 seconds.
    - exercises:
        rule: client.confirms-cancel
        hint: In step 4, after you press stop, nothing should say "cancelled".
    - exercises:
        rule: client.no-overlap
        hint: After step 4, the next prompt should wait, or go to a new session.
    - sleep: 0.3
    - ask: Deploy $deploy
    - wait: {event: next_prompt, seconds: 45}  # a client may rightly hold that prompt back until this turn ends
    - sleep: 0.4
    - say: " This belongs to step 4, not to step 5: $stale. "
    - end: end_turn
  - - say: "Step 5 of 5, an agent that goes away. Wait a moment ($opening). "
    - exercises:
        rule: client.no-stale-output
        hint: The reply of step 5 should hold no sentence of step 4.
    - sleep: 1.2
    - say: "Now press stop, which should report an error. That ends the tour: run acp-conform check on the trace ($closing)."
    - wait: cancel
    - exercises:
        rule: client.reports-disconnect
        hint: In step 5, after you press stop, an error should appear.
    - sleep: 0.3
    - disconnect: 1
