format: 1
description: Answers every prompt at once, with usage.
title: Scripted Mock
turns:
  - &turn
    - say: "Here is the answer: $answer."
    - end:
        reason: end_turn
        usage: {inputTokens: 11, outputTokens: 7, totalTokens: 18}
  - *turn
