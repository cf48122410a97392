title: The client stops reading while a long reply fills the pipe
exercises: [turn.completes]
since: 2
steps:
  - open
  - watch: 0.2  # for a greeting
  # Over 80 kB of text, so that the pipe fills even if the agent joins the chunks.
  - prompt: {model: [{text: "$a and $b, then $c or $d; $e and $f, then $g or $h. ", repeat: 800}]}
  - stall: 0.5
  - wait: turn_end
