title: A line that is not JSON
exercises: [wire.survives]
steps:
  - garbage: This line is not JSON.
  - ping
