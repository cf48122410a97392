title: The provider refuses the request
steps:
  - prompt: {model: [{http_error: 400, message: Refused as mk0e44a0b1 says}]}
  - wait: turn_end
