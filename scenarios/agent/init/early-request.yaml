title: A request comes before initialize
exercises: [init.early-request]
steps:
  - initialize: {after: session/new}
