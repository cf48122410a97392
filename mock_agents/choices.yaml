format: 1
description: Lists two modes and two models, and answers each prompt plainly.
modes: [mock-ask, mock-code]
turns: []
