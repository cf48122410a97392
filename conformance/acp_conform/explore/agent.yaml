# The moves that `explore` can make against an agent. explore/space.py says what each key means.
main_rule: stop.cancelled
most_moves: 22
drafting: [asked, said, called, asked-again, said-again]
exclusive: [asking, asking-open, running, running-open]
rest:
  {asked: reply, said: reply, called: reply, asked-again: reply, said-again: reply, waiting: reply, streaming: reply,
   half-call: error, asking: allow, asking-open: cancel, running: cancel, running-open: cancel, upset: reply}
epilogue: {steps: [{prompt: {session: $s, model: [text]}}, {wait: turn_end}]}

abilities:
  streams: the agent does not stream from its model
  tools: the agent runs no shell tool
  asks: the agent does not ask permission
  processes: the agent's processes cannot be seen
  usage_optional: the model API always reports usage
  long_commands: the agent does not run the long command
  eager: the agent starts a tool only once the stream has ended
  leaves_commands: after a failure the agent waits for its command
  asks_in_turn: the agent asks about parallel commands all at once
  goes_on: the agent ends a turn at a rejection
  retries: the agent has no back-off before a retry
  concurrent: the agent runs one turn at a time
  list: the agent does not list sessions
  fork: the agent does not fork sessions
  load: the agent does not load sessions
  resume: the agent does not resume sessions
  close: the agent does not close sessions
  delete: the agent does not delete sessions

anchors:
  - &quiet [none, new, idle, closed, deleted]
  - &known [new, idle, closed, deleted]
  - &silent [asked, asked-again]
  - &speaking [said, said-again, called]
  - &uncalled [asked, said, asked-again, said-again]
  - &drafting [asked, said, called, asked-again, said-again]
  - &held [waiting, streaming]
  - &paused [waiting, streaming, half-call, asking, asking-open, running, running-open]
  - &prompt {prompt: {session: $s, turn: $s}}
  - &end {wait: {for: turn_end, turn: $s}}
  - &is-held {wait: {for: model_held, turn: $s}}
  - &asks {wait: {for: permission, turn: $s}}
  - &runs {wait: {for: command_running, turn: $s}}
  - &allow {answer: {with: allow, turn: $s}}
  - &cancel {cancel: {session: $s}}
  - &release {release: {turn: $s}}
  - &uptake {watch: 0.1}  # for what has no event to wait for. It improves the aim; no verdict rests on it

moves:
  # A turn begins.
  - {name: prompt, when: *quiet, then: asked, weight: 30, steps: [*prompt]}
  - {name: attach, says: attachments, simpler: prompt, when: *quiet, then: asked, weight: 2,
     steps: [{prompt: {session: $s, turn: $s, content: [resource_link, resource, image]}}]}
  - {name: cancel-at-once, says: a cancel straight after the prompt, when: *quiet, then: idle, weight: 3,
     steps: [*prompt, *cancel, *end], script: [hold]}
  - {name: cancel-in-backoff, says: a cancel in back-off, when: *quiet, then: idle, needs: [retries], alone: true,
     steps: [{prompt: {session: control, model: [[{http_error: 500}], [text]]}}, {wait: turn_end},
             {prompt: {session: own, turn: $s}}, {wait: backoff}, {cancel: own}, *end],
     script: [{http_error: 500}, next, hold]}
  - {name: unknown-command, says: an unknown command, when: *quiet, then: idle,
     steps: [{prompt: {session: $s, turn: $s, text: "/no-such-command"}}, *end], script: [text]}

  # What the model does.
  - {name: thought, says: reasoning, simpler: text, when: [asked], then: said, weight: 5, script: [thought]}
  - {name: thought, says: reasoning, simpler: text, when: [asked-again], then: said-again, weight: 5, script: [thought]}
  - {name: text, says: text, when: [asked, said], then: said, weight: 4, script: [text]}
  - {name: text, says: text, when: [asked-again, said-again], then: said-again, weight: 4, script: [text]}
  - {name: call, says: a command, when: *drafting, then: called, weight: 3, needs: [tools], script: [{run: ok}]}
  - {name: failing-call, says: a failing command, simpler: call, when: *drafting, then: called, needs: [tools], script: [{run: fail}]}
  - {name: files, says: odd files, when: [asked, said], then: called, needs: [tools], script: [{read: crlf}, {read: image}, next, edit, write]}
  - {name: next, when: [called], then: asked-again, weight: 8, script: [next]}
  - {name: retry, says: a retry, when: [asked], then: asked-again, needs: [retries], script: [{http_error: 500}, next]}
  - {name: rejected, says: a rejection, when: [asked, said], then: asked-again, needs: [tools, asks, goes_on],
     prompt: {permission: reject}, script: [{run: ok}, next]}

  # Where the turn pauses.
  - {name: hold, when: *silent, then: waiting, weight: 8, script: [hold], steps: [*is-held]}
  - {name: hold, when: *speaking, then: streaming, weight: 12, needs: [streams], script: [hold], steps: [*is-held, *uptake]}
  - {name: half-call, says: half a tool call, when: *drafting, then: half-call, needs: [streams, tools],
     script: [{run: ok, partial: true}, hold, {cut: dropped}], steps: [*is-held, *uptake]}
  - {name: ask, says: a permission request, when: [asked, said], then: asking, weight: 3, needs: [tools, asks],
     prompt: {permission: hold}, script: [{run: ok}], steps: [*asks]}
  - {name: ask-second, says: a second permission request, simpler: ask, when: [asked, said], then: asking, needs: [tools, asks, asks_in_turn],
     prompt: {permission: hold}, script: [{run: ok}, {run: ok}], steps: [*asks, *allow, *asks]}
  - {name: ask-open, says: a permission request in mid-stream, simpler: ask, when: [asked, said], then: asking-open, needs: [tools, asks, streams, eager],
     prompt: {permission: hold}, script: [{run: ok}, hold], steps: [*asks, *is-held]}
  - {name: ask-second-open, says: a second permission request in mid-stream, simpler: ask-open, when: [asked, said], then: asking-open,
     needs: [tools, asks, asks_in_turn, streams, eager],
     prompt: {permission: hold}, script: [{run: ok}, {run: ok}, hold], steps: [*asks, *allow, *asks, *is-held]}
  - {name: run, says: a running command, when: *drafting, then: running, weight: 2, needs: [tools, processes, long_commands],
     script: [{run: long}], steps: [*runs]}
  - {name: run-open, says: a command that runs in mid-stream, simpler: run, when: *drafting, then: running-open,
     needs: [tools, processes, long_commands, streams, eager], script: [{run: long}, hold], steps: [*runs, *is-held]}

  # How it ends.
  - {name: reply, says: a reply, when: *uncalled, then: idle, weight: 5, script: [text], steps: [*end]}
  - {name: reply, says: a reply, when: [called], then: idle, weight: 3, script: [next, text], steps: [*end]}
  - {name: reply, says: a reply, when: *held, then: idle, weight: 4, script: [text], steps: [*release, *end]}
  - {name: reply, says: a reply, when: [upset], then: idle, script: [text], steps: [*release, {wait: {for: turn_end, turn: $s, seconds: 5}}]}
  - {name: allow, says: a reply, when: [asking], then: idle, weight: 2, steps: [*allow, *end]}
  - {name: reject, says: a rejection, simpler: allow, when: [asking], then: idle, weight: 2, steps: [{answer: {with: reject, turn: $s}}, *end]}
  - {name: cancel, says: a cancel, when: [waiting, streaming, half-call, asking-open, running-open], then: idle, weight: 12, steps: [*cancel, *end]}
  - {name: cancel, says: a cancel, when: [asking, running], then: idle, weight: 8, script: [next, hold], steps: [*cancel, *end]}
  - {name: cancel-twice, says: two cancels, simpler: cancel, when: *paused, then: idle, weight: 2, steps: [*cancel, *cancel, *end]}
  - {name: cancel-queued, says: a cancel with another call queued, simpler: cancel, when: [asking, running], then: idle, weight: 2,
     script: [{run: ok}, next, hold], steps: [*cancel, *end]}
  - {name: allow-and-cancel, says: a cancel as it is allowed, simpler: cancel, when: [asking], then: idle, weight: 2,
     script: [{run: ok}, next, hold], steps: [*allow, *cancel, *end]}
  # A 400 stays in force. An agent that retries any other failure gets its reply.
  - {name: error, says: a provider error, when: *silent, then: idle, weight: 8, script: [{http_error: 400}], steps: [*end]}
  - {name: error, says: a provider error, when: *speaking, then: idle, weight: 5, needs: [streams], script: [stream_error, next, text], steps: [*end]}
  - {name: error, says: a dropped connection, when: [half-call], then: idle, weight: 6, steps: [*release, *end]}
  - {name: error, says: a provider error, when: [running-open], then: idle, weight: 6, needs: [leaves_commands],
     script: [stream_error, next, text], steps: [*release, *end]}
  # An agent may rightly wait for the answer before it ends a failed turn.
  - {name: error, says: a provider error, when: [asking-open], then: idle, weight: 6,
     script: [stream_error, next, text], steps: [*release, {watch: 0.4}, *allow, *end]}
  - {name: dropped, says: a dropped connection, simpler: error, when: *speaking, then: idle, needs: [streams], script: [{cut: dropped}], steps: [*end]}
  - {name: max-tokens, says: the token limit, simpler: reply, when: *uncalled, then: idle, script: [text, {finish: max_tokens}], steps: [*end]}
  - {name: refusal, says: a refusal, simpler: reply, when: *uncalled, then: idle, script: [text, {finish: refusal}], steps: [*end]}
  - {name: no-usage, says: a reply without usage, simpler: reply, when: *uncalled, then: idle, needs: [usage_optional], script: [text, no_usage], steps: [*end]}

  # The session's methods, in every state.
  - {name: open, says: a new session, when: [none], then: new, weight: 4, steps: [{session: $name}]}
  - {name: open-odd, says: a session in an odd folder, simpler: open, when: [none], then: new, alone: true,
     steps: [{open: {session: $s, folder: "my app.v2 é", linked: true}}]}
  - {name: idle-cancel, says: a cancel with no turn, when: [new, idle], weight: 4, steps: [*cancel, {watch: 0.3}]}
  - {name: choose, says: another model, when: [new, idle, waiting, streaming], steps: [{choose: {setting: model, session: $s}}]}
  - {name: list, says: a listing, when: [new, idle, closed, deleted, waiting, streaming], needs: [list], steps: [{list: {optional: true}}]}
  - {name: fork, says: a fork, when: [new, idle, closed, deleted, waiting, streaming], needs: [fork], steps: [{fork: {session: $s, optional: true}}]}
  - {name: load, says: a load, when: *known, then: idle, needs: [load], steps: [&load {load: {session: $s, optional: true}}]}
  - {name: load, says: a load, when: *held, then: upset, needs: [load], steps: [*load]}
  - {name: resume, says: a resume, when: *known, then: idle, needs: [resume], steps: [&resume {resume: {session: $s, optional: true}}]}
  - {name: resume, says: a resume, when: *held, then: upset, needs: [resume], steps: [*resume]}
  - {name: close, says: a close, when: *known, then: closed, needs: [close], steps: [{close: {session: $s, optional: true}}]}
  - {name: close, says: a close, simpler: cancel, when: *paused, then: closed, needs: [close], steps: [{close: {session: $s}}, *end]}
  - {name: delete, says: a deletion, when: *known, then: deleted, needs: [delete], steps: [&delete {delete: {session: $s}}]}
  - {name: delete, says: a deletion, when: *held, then: upset, needs: [delete], steps: [*delete]}

# A cancel, and then a failure, at each boundary of one rich turn.
sweep:
  cancel-after-prompt: cancel-at-once
  cancel-before-first-byte: prompt hold cancel
  cancel-in-backoff: cancel-in-backoff
  cancel-in-retry: prompt retry hold cancel
  cancel-after-reasoning: prompt thought hold cancel
  cancel-after-text: prompt thought text hold cancel
  cancel-inside-first-call: prompt thought text half-call cancel
  cancel-after-first-call: prompt thought text call hold cancel
  cancel-inside-second-call: prompt thought text call half-call cancel
  cancel-after-second-call: prompt thought text call call hold cancel
  cancel-at-first-permission: prompt thought text ask cancel-queued
  cancel-as-first-is-allowed: prompt thought text ask allow-and-cancel
  cancel-in-first-command: prompt thought text run cancel-queued
  cancel-in-command-while-streaming: prompt thought text run-open cancel
  cancel-at-second-permission: prompt thought text ask-second cancel
  cancel-as-second-is-allowed: prompt thought text ask-second allow-and-cancel
  cancel-in-second-command: prompt thought text call run cancel
  cancel-before-second-round: prompt thought text call call next hold cancel
  cancel-after-second-reasoning: prompt thought text call call next thought hold cancel
  cancel-after-second-text: prompt thought text call call next thought text hold cancel
  cancel-after-end: prompt thought text call call next thought reply idle-cancel
  cancel-after-rejection: prompt rejected hold cancel
  cancel-beside-another-session: prompt hold +prompt +hold +cancel reply
  failure-before-first-byte: prompt error
  failure-in-retry: prompt retry error
  failure-after-reasoning: prompt thought error
  failure-after-text: prompt thought text error
  failure-inside-first-call: prompt thought text half-call error
  failure-after-first-call: prompt thought text call error
  failure-inside-second-call: prompt thought text call half-call error
  failure-after-second-call: prompt thought text call call error
  failure-at-first-permission: prompt thought text ask-open error
  failure-in-first-command: prompt thought text run-open error
  failure-at-second-permission: prompt thought text ask-second-open error
  failure-in-second-command: prompt thought text call run-open error
  failure-before-second-round: prompt thought text call call next error
  failure-after-second-reasoning: prompt thought text call call next thought error
  failure-after-second-text: prompt thought text call call next thought text error

proves:
  cancel-in-backoff: retries
  cancel-in-first-command: long_commands
  cancel-in-command-while-streaming: eager
  cancel-at-second-permission: asks_in_turn
  failure-in-first-command: leaves_commands
  cancel-after-rejection: goes_on
  cancel-beside-another-session: concurrent
