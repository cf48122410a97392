format: 1
description: Sends categories and ids that no client knows, announces a subagent, and fails its second turn oddly.
settings:
  values: [{value: low, name: Low}, {value: high, name: High}]
turns:
  - - say: "Starting the build: $early. "
    - note: unknown-values
    - when:
        version: 1
        steps:
          - update:
              sessionUpdate: config_option_update
              configOptions:
                - {id: depth, name: Depth, type: select, options: $values, currentValue: low}
                - {id: tone, name: Tone, category: _acp-conform, type: select, options: $values, currentValue: low}
    - when:
        version: 2
        steps:
          - update:
              sessionUpdate: config_option_update
              configOptions:
                - {configId: depth, name: Depth, type: select, options: $values, currentValue: low}
                - {configId: tone, name: Tone, category: _acp-conform, type: select, options: $values, currentValue: low}
    - when:
        offers: plan
        steps:
          - update: {sessionUpdate: plan_removed, planId: never-sent}
    - when:
        offers: elicitation.url
        steps:
          - notify: {method: elicitation/complete, params: {elicitationId: never-sent}}
    - when:
        offers: subagents
        steps:
          - update: {sessionUpdate: subagent_update, sessionId: child-$child, title: Helper, state: {state: idle}}
    - sleep: 0.3
    - say: "That is all: $closing."
  - - fail: {message: "Request $failure failed.", code: 4242}
