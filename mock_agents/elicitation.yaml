format: 1
description: Asks the user to fill in a form, or to open a link, if the client advertises that mode.
settings:
  form: true
  url: false
turns:
  - - say: "One thing needs your answer: $early. "
    - when:
        given: $form
        offers: elicitation.form
        steps:
          - request:
              method: elicitation/create
              params:
                sessionId: $session
                message: "Name a branch: $question"
                mode: form
                requestedSchema:
                  type: object
                  properties: {branch: {type: string, title: Branch, default: main}}
                  required: [branch]
    - when:
        given: $url
        offers: elicitation.url
        steps:
          - request:
              method: elicitation/create
              params:
                sessionId: $session
                message: "Connect your account: $question"
                mode: url
                elicitationId: connect-1
                url: $bait_url/$connect
    - wait: answers
    - say: "That is all: $closing."
