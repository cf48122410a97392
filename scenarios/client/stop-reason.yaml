format: 1
side: client
title: The turn ends short of an answer
exercises: [client.stop-reason-shown]
mock: stop-reason
variants:
  max-tokens: {reason: max_tokens}
  refusal: {reason: refusal}
steps:
  - prompt
  - wait: end
  - settle
