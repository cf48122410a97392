format: 1
description: Sends some characters whole, and then again with each one cut between two writes.
turns:
  - - say: "Whole: $a é€𝒳 $b. "
    - say: {text: "Split: $c é€𝒳 $d. ", split: true}
    - sleep: 0.3
    - say: "That is all: $closing."
