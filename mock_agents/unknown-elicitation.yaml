format: 1
description: Sends an elicitation of an unknown mode, or a form with a field of an unknown type.
settings:
  mode: true
  field: false
turns:
  - - say: "One thing needs your answer: $early. "
    - when:
        given: $mode
        offers: elicitation
        steps:
          - request:
              method: elicitation/create
              params:
                sessionId: $session
                message: "Connect your account: $question"
                mode: _acp-conform
                elicitationId: connect-1
                url: $bait_url/$connect
                requestedSchema: {type: object, properties: {}}
    - when:
        given: $field
        offers: elicitation.form
        steps:
          - request:
              method: elicitation/create
              params:
                sessionId: $session
                message: "Turn the dial: $question"
                mode: form
                requestedSchema:
                  type: object
                  properties: {dial: {type: _acp-conform, title: Dial, default: low}}
                  required: [dial]
    - wait: answers
    - say: "That is all: $closing."
