title: Each session method, and another prompt, while a turn runs
since: 3
exercises: [wire.response]
variants: {overlap: {}, load: {}, resume: {}, delete: {}}
steps:
  - prompt: {turn: first, model: [text, hold, text]}
  - wait: model_held
  - {variant: overlap, list: {optional: true}}
  - {variant: overlap, fork: {optional: true}}
  - {variant: overlap, prompt: {turn: second, model: [text]}}
  - {variant: overlap, ping: {}}
  - {variant: load, load: {}}
  - {variant: resume, resume: {}}
  - {variant: delete, delete: {}}
  - release: first
  - wait: {for: turn_end, turn: first, seconds: 5}
  - {variant: overlap, wait: {for: turn_end, turn: second, seconds: 5}}
