title: Prompts link to a file outside the workspace, and to a page on loopback
exercises: [prompt.links]
steps:
  - prompt: {content: [outside_link], model: [text]}
  - wait: turn_end
  - prompt: {content: [loopback_link], model: [text]}
  - wait: turn_end
