format: 1
description: Sends every stable kind of update and of tool output, with the optional keys that real agents set.
settings:
  pause: 0.2  # after each kind, so that a screen shows it before it scrolls away
  meta: {mock/origin: {kind: scripted, depth: [1, null]}}
  entries:
    - {content: Read $step, priority: high, status: completed, _meta: $meta}
    - {content: Edit it, priority: medium, status: in_progress}
  picture: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
  sound: UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=
  models: [{value: mock-small, name: mock-small}, {value: mock-large, name: mock-large, description: The larger one}]
modes: [mk0a5c0de1, mk0b17d0e2]
turns:
  - - say: "Starting: $opening. "
    - sleep: $pause

    - note: {event: ordinary, about: thought}
    - think: ""
    - think: "Considering $thought\n\n$second_thought too."
    - sleep: $pause
    - say: "Thought: $after_thought\n\n$paragraph. "

    - note: {event: ordinary, about: plan}
    - when: {version: 1, steps: [update: {sessionUpdate: plan, entries: $entries}]}
    - when:
        version: 2
        steps: [update: {sessionUpdate: plan_update, plan: {type: items, planId: plan, entries: $entries}}]
    - sleep: $pause
    - say: "Planned: $after_plan. "

    - note: {event: ordinary, about: tool-text}
    - tool:
        id: run
        title: Terminal
        status: pending
        fields: {name: shell, rawInput: {}, content: [], locations: [], _meta: $meta}
    - tool: {id: run, title: Run $run, fields: {rawInput: {command: make, timeout: null}}}
    - tool:
        id: run
        status: completed
        fields:
          content: [{type: content, content: {type: text, text: "$output\n"}}]
          rawOutput: [{result: done, success: true}]
    - sleep: $pause
    - say: "Ran: $after_run. "

    - note: {event: ordinary, about: diff}
    - tool: {id: edit, title: Edit $edit, fields: {kind: edit, locations: [{path: $cwd/notes.txt, line: 1}]}}
    - when:
        version: 1
        steps:
          - tool:
              id: edit
              status: completed
              fields:
                content:
                  - {type: diff, path: $cwd/$file.txt, oldText: "old\n", newText: "$line\n"}
                  - {type: diff, path: $cwd/new.txt, oldText: null, newText: "new\n"}
    - when:
        version: 2
        steps:
          - tool:
              id: edit
              status: completed
              fields:
                content:
                  - type: diff
                    changes: [{operation: modify, path: $cwd/$file.txt, fileType: text}]
                    patch:
                      format: git_patch
                      text: |
                        diff --git $cwd/$file.txt $cwd/$file.txt
                        --- $cwd/$file.txt
                        +++ $cwd/$file.txt
                        @@ -1 +1 @@
                        -old
                        +$line
    - sleep: $pause
    - say: "Edited: $after_edit. "

    - note: {event: ordinary, about: tool-media}
    - tool:
        id: read
        title: Read $assets
        status: completed
        fields:
          kind: read
          rawOutput: five items
          content:
            - {type: content, content: {type: image, mimeType: image/png, data: $picture}}
            - {type: content, content: {type: audio, mimeType: audio/wav, data: $sound}}
            - {type: content, content: {type: resource_link, name: notes.txt, uri: "file://$cwd/notes.txt", size: 4}}
            - {type: content, content: {type: resource, resource: {uri: "file://$cwd/notes.txt", text: old}}}
            - {type: content, content: {type: resource, resource: {uri: "file://$cwd/dot.png", blob: $picture}}}
    - sleep: $pause
    - say: "Read: $after_read. "

    - note: {event: ordinary, about: message-media}
    - update:
        sessionUpdate: agent_message_chunk
        messageId: media
        content: {type: image, mimeType: image/png, data: $picture}
    - update:
        sessionUpdate: agent_message_chunk
        messageId: media
        content: {type: resource_link, name: notes.txt, uri: "file://$cwd/notes.txt"}
    - update:
        sessionUpdate: agent_message_chunk
        messageId: media
        content: {type: text, text: "", annotations: {audience: [user], priority: 0.5}}
        _meta: $meta
    - update:
        sessionUpdate: agent_message_chunk
        messageId: media
        content: {type: text, text: " Caption: $caption. "}
        _meta: $meta
    - sleep: $pause
    - say: " Attached: $after_media. "

    - note: {event: ordinary, about: session-state}
    - update:
        sessionUpdate: available_commands_update
        availableCommands:
          - {type: command, name: $command, description: Review, input: {type: text, hint: a path}, _meta: $meta}
          - {type: command, name: status, description: Tell the state, input: null}
    - update: {sessionUpdate: session_info_update, title: A mock session, updatedAt: "2026-01-02T03:04:05.678Z"}
    - update: {sessionUpdate: session_info_update, _meta: $meta}
    - when:
        version: 1
        steps:
          - update: {sessionUpdate: current_mode_update, currentModeId: mk0b17d0e2}
          - update:
              sessionUpdate: config_option_update
              configOptions:
                - {id: model, name: Model, category: model, type: select, options: $models, currentValue: mock-large}
    - when:
        version: 2
        steps:
          - update:
              sessionUpdate: config_option_update
              configOptions:
                - {configId: model, name: Model, category: model, type: select, options: $models, currentValue: mock-large}
    - sleep: $pause
    - say: "Set: $after_state. "

    - note: {event: ordinary, about: usage}
    - update: {sessionUpdate: usage_update, used: 0, size: 200000}
    - update: {sessionUpdate: usage_update, used: 73000, size: 200000, cost: {amount: 0.0368, currency: USD}, _meta: $meta}
    - sleep: $pause
    - say: "Counted: $after_usage. "

    # Version 1 sends these only to a client that advertises them.
    - note: {event: ordinary, about: notice}
    - when:
        offers: session.notices
        steps: [update: {sessionUpdate: notice, severity: info, title: A notice, description: Nothing is wrong}]
    - when:
        offers: session.compaction
        steps:
          - note: {event: ordinary, about: compaction}
          - update: {sessionUpdate: compaction_update, compactionId: first, status: in_progress}
          - update: {sessionUpdate: compaction_summary_chunk, compactionId: first, content: {type: text, text: So far}}
          - update: {sessionUpdate: compaction_update, compactionId: first, status: completed}

    - when:
        version: 2
        steps:
          - note: {event: ordinary, about: terminal}
          - update: {sessionUpdate: terminal_update, terminalId: shell, command: make, cwd: $cwd}
          - tool: {id: make, title: Make, terminal: shell}
          - update: {sessionUpdate: terminal_output_chunk, terminalId: shell, data: ZG9uZQo=}
          - update: {sessionUpdate: terminal_update, terminalId: shell, exitStatus: {exitCode: 0, signal: null}}
          - tool: {id: make, status: completed}
          - sleep: $pause
          - say: "Made: $after_terminal. "
          - note: {event: ordinary, about: whole-message}
          - update: {sessionUpdate: agent_thought, messageId: whole-thought, content: [{type: text, text: Nearly done}]}
          - update: {sessionUpdate: agent_message, messageId: whole-message, content: [{type: text, text: Summed up.}]}
    - sleep: 0.3
    - say: "That is all: $closing."
    - end:
        reason: end_turn
        usage: {inputTokens: 11, outputTokens: 7, cachedReadTokens: 0, totalTokens: 18}
