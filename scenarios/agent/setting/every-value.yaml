title: A turn follows each listed mode, model and config value, and a bad one
exercises: [setting.usable, setting.model, setting.unlisted]
since: 2
steps:
  - try_settings
