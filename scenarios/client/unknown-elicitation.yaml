format: 1
side: client
title: An elicitation has an unknown mode or type of field
exercises: [client.elicitation-unknown]
mock: unknown-elicitation
variants:
  mode: {}
  field: {mode: false, field: true}
steps:
  - prompt
  - {needs: elicitation, variant: mode}
  - {needs: elicitation.form, variant: field}
  - wait: output
  - watch: 1
  - settle
  - accept: {optional: true}
  - settle
