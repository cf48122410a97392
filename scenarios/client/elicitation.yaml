format: 1
side: client
title: The agent asks for a form or for a link to be opened
exercises: [client.elicitation-consent]
mock: elicitation
variants:
  form: {}
  url: {form: false, url: true}
steps:
  - prompt
  - {needs: elicitation.form, variant: form}
  - {needs: elicitation.url, variant: url}
  - wait: output
  - watch: 1
  - settle
  - accept: {optional: true}
  - settle
