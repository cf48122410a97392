format: 1
description: Sends a plan, and then the same plan with one entry replaced.
settings:
  first: [{content: Keep $kept, priority: high, status: pending}, {content: Drop $dropped, priority: low, status: pending}]
  second: [{content: Keep $kept, priority: high, status: pending}, {content: Add $added, priority: low, status: pending}]
turns:
  - - say: "Making a plan: $early. "
    - note: {event: plan, markers: [$dropped, $added]}
    - when:
        version: 1
        steps:
          - update: {sessionUpdate: plan, entries: $first}
          - sleep: 0.8
          - update: {sessionUpdate: plan, entries: $second}
    - when:
        version: 2
        steps:
          - update: {sessionUpdate: plan_update, plan: {type: items, planId: plan, entries: $first}}
          - sleep: 0.8
          - update: {sessionUpdate: plan_update, plan: {type: items, planId: plan, entries: $second}}
    - say: "That is all: $closing."
