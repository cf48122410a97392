side: client
title: The agent asks for a form with a required field
exercises: [client.session-setup]
mock:
  turns:
    - - request:
          method: elicitation/create
          params:
            sessionId: $session
            mode: form
            message: Which branch?
            requestedSchema: {type: object, properties: {branch: {type: string}}, required: [branch]}
      - wait: answers
steps: [prompt, wait: end]
