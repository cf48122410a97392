title: Set a config option to another value, and back
exercises: [session.config]
steps:
  - set_config
