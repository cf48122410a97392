# The moves that `explore` can make against a client. explore/space.py says what each key means.
main_rule: client.cancel-sent
most_moves: 14
rest: {open: reply, asking: cancel, stopped: confirm, stopped-asking: confirm}
# After a lost turn a client may hold the next prompt back, and a one-shot client takes none.
epilogue:
  steps: [{prompt: {optional: true}}, &end {wait: end}, settle]
  script: &reply [{say: "That is all: $closing."}, &finish {end: {reason: end_turn, usage: {inputTokens: 11, outputTokens: 7, totalTokens: 18}}}]

abilities:
  cancel: the profile has no stop that sends a cancel
  replace: the profile has no `replace` action
  force_stop: the profile has no `force_stop` action
  again: the client takes no second prompt
  allow: the profile cannot allow a permission request
  reject: the profile cannot reject a permission request

anchors:
  - &live [open, asking, stopped, stopped-asking]
  - &stopped [stopped, stopped-asking]
  - &ask {ask: Deploy $part}
  - &closing {say: "That is all: $closing."}
  - &answers {wait: {event: answers, seconds: 3}}  # longer than the rules allow
  - &output {wait: output}
  - &forced [{wait: cancel}, {wait: forever}, next, *closing, *finish]
  - &crash [{sleep: 0.3}, {disconnect: 1}]

moves:
  - {name: prompt, when: [none], then: open, steps: [prompt]}
  - {name: prompt, when: [idle], then: open, needs: [again], steps: [prompt]}

  # What the mock does, before a stop or after it.
  - {name: text, says: text, when: *live, weight: 3, script: [{say: "Working on $part. "}]}
  - {name: thought, says: reasoning, simpler: text, when: *live, script: [{think: "Thinking of $part. "}]}
  - {name: tool, says: a tool call, when: [open, asking], weight: 3, script: [{tool: {id: job-$part, title: Build $part}}]}
  - {name: done, says: a tool's result, when: [open, stopped], weight: 2, script: [{close_tools: completed}]}
  - {name: allowed, says: an allowed request, when: [open], needs: [allow], steps: [allow], script: [*ask, {wait: answers}]}
  - {name: rejected, says: a rejected request, simpler: allowed, when: [open], needs: [reject], steps: [reject], script: [*ask, {wait: answers}]}
  - {name: ask, says: a permission request, when: [open, asking], then: asking, weight: 3, needs: [cancel], script: [*ask]}
  - {name: ask, says: a permission request, when: *stopped, then: stopped-asking, weight: 4, script: [*ask], steps: [{watch: 0.3}, {wait: answers}]}
  - {name: pause, says: a pause, when: *stopped, weight: 2, script: [{sleep: 0.3}], steps: [{watch: 0.3}]}

  # The user stops the turn.
  - {name: cancel, says: a stop, when: [open], then: stopped, weight: 8, needs: [cancel], script: [{wait: cancel}], steps: [*output, cancel]}
  - {name: cancel, says: a stop, when: [asking], then: stopped-asking, weight: 8, needs: [cancel], script: [{wait: cancel}],
     steps: [*output, cancel, {wait: answers}]}
  - {name: replace, says: a model change, when: [open], then: over, needs: [replace, again], script: *forced,
     steps: [*output, replace, {wait: stop_wait}, prompt, *end, settle, {wait: retired}]}
  - {name: force-stop, says: a forced stop, when: [open], then: over, needs: [cancel, force_stop, again], script: *forced,
     steps: [*output, cancel, force_stop, {wait: stop_wait}, prompt, *end, settle, {wait: retired}]}

  # How it ends. An agent may not answer a cancel with an error, so a client may hide that, and no move sends it.
  - {name: confirm, when: [stopped], then: idle, weight: 6, script: [{end: cancelled}], steps: &settle [*end, settle]}
  - {name: confirm, when: [stopped-asking], then: idle, weight: 6, script: [*answers, {close_tools: cancelled}, {end: cancelled}], steps: *settle}
  - {name: overrun, says: a whole answer, simpler: confirm, when: *stopped, then: idle, weight: 4,
     script: [*answers, {close_tools: failed}, *closing, *finish], steps: *settle}
  - {name: ignore, says: silence, when: *stopped, then: lost, script: [{wait: forever}], steps: [{wait: stop_wait}, settle]}
  - {name: crash, says: a crash, when: [open, stopped], then: lost, script: *crash, steps: *settle}
  - {name: reply, says: a reply, when: [open], then: idle, weight: 2, script: [{close_tools: completed}, *closing, *finish], steps: *settle}
  - {name: error, says: an error, when: [open], then: idle, weight: 4, steps: *settle,
     script: [{fail: {message: "The provider answered HTTP 400: $failure."}}]}
  - {name: error-text, says: a failure told as text, simpler: error, when: [open], then: idle, weight: 2, steps: *settle,
     script: [{fail: {message: "The provider answered HTTP 400: $failure.", style: text}}]}
  - {name: max-tokens, says: the token limit, simpler: reply, when: [open], then: idle, steps: *settle,
     script: [{close_tools: completed}, *closing, {end: max_tokens}]}
  - {name: refusal, says: a refusal, simpler: max-tokens, when: [open], then: idle, steps: *settle,
     script: [{close_tools: completed}, *closing, {end: refusal}]}

# A stop, and then a failure, at each boundary of one rich turn.
sweep:
  cancel-after-prompt: prompt cancel confirm
  cancel-after-reasoning: prompt thought cancel confirm
  cancel-after-text: prompt thought text cancel confirm
  cancel-after-first-call: prompt thought text tool cancel confirm
  cancel-after-second-call: prompt thought text tool tool cancel confirm
  cancel-after-permission: prompt thought text tool tool allowed cancel confirm
  cancel-after-first-result: prompt thought text tool done tool cancel confirm
  cancel-after-second-result: prompt thought text tool tool done cancel confirm
  cancel-after-second-text: prompt thought text tool tool done text cancel confirm
  failure-after-prompt: prompt error
  failure-after-reasoning: prompt thought error
  failure-after-text: prompt thought text error
  failure-after-first-call: prompt thought text tool error
  failure-after-second-call: prompt thought text tool tool error
  failure-after-permission: prompt thought text tool tool allowed error
  failure-after-first-result: prompt thought text tool done tool error
  failure-after-second-result: prompt thought text tool tool done error
  failure-after-second-text: prompt thought text tool tool done text error
  cancel-at-permission: prompt thought text tool tool ask cancel confirm
  cancel-after-second-call-then-a-permission-request: prompt thought text tool tool cancel ask confirm
  cancel-after-second-call-then-a-whole-answer: prompt thought text tool tool cancel overrun
  cancel-at-permission-then-a-permission-request: prompt thought text tool tool ask cancel ask confirm
  cancel-at-permission-then-a-whole-answer: prompt thought text tool tool ask cancel overrun
  cancel-after-rejection: prompt rejected cancel confirm

proves: {cancel-after-permission: allow, cancel-after-rejection: reject}
