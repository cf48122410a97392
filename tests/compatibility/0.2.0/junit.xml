<?xml version="1.0" encoding="utf-8"?>
<testsuites name="acp-conform: agent (reference-agent 1)" time="7.210" tests="23" failures="2" errors="0" skipped="2">
  <testsuite name="agent-scenario.yaml" time="2.622" tests="23" failures="2" errors="0" skipped="2">
    <testcase classname="agent-scenario.yaml" name="cancel.quiet" time="0.114">
      <skipped message="not applicable: The turn did not end with cancelled." />
    </testcase>
    <testcase classname="agent-scenario.yaml" name="cancel.stops-model" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="cancel.stops-tool" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="cancel.timely" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="capability.respected" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="content.context" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="content.prompt" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="content.reply" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="stop.cancelled [end_turn]" time="0.114">
      <failure message="The turn was cancelled while its command was running, but the agent answered with end_turn." type="fail">The turn was cancelled while its command was running, but the agent answered with end_turn. (spec MUST)

  1.392  agent     the command mkad73e426 has started
  1.916  client    session/cancel {"sessionId": "a8107b6e651d4d71913bd5e8cd1ff96b"}
  1.932  agent     answers session/prompt: {"stopReason": "end_turn", "usage": {"inputTokens": 1003, "outputTokens": 103, "totalTokens": 1106}}   &lt;--

Fix: Catch the abort wherever the turn may be waiting, and answer {"stopReason": "cancelled"}.
Source: https://agentclientprotocol.com/protocol/v1/prompt-turn#cancellation
Trace: acp-conform-traces/agent-scenario.yaml-396b3380.jsonl:22
Repeat: acp-conform run --scenario agent-scenario.yaml</failure>
    </testcase>
    <testcase classname="agent-scenario.yaml" name="stop.mapping" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="stop.spurious-cancel" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="tool.announced" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="tool.finalized [left-open]" time="0.114">
      <failure message="The turn ended with a tool call still in_progress." type="fail">The turn ended with a tool call still in_progress. (practice)

  1.337  agent     tool_call_update 85a67f0769b4 in_progress
  1.932  agent     answers session/prompt: {"stopReason": "end_turn", "usage": {"inputTokens": 1003, "outputTokens": 103, "totalTokens": 1106}}   &lt;--

Fix: However a turn ends, first send a final status, such as failed, for each tool call that is still open.
Trace: acp-conform-traces/agent-scenario.yaml-396b3380.jsonl:22
Repeat: acp-conform run --scenario agent-scenario.yaml</failure>
    </testcase>
    <testcase classname="agent-scenario.yaml" name="tool.history" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="tool.truthful" time="0.114">
      <skipped message="not applicable: The tool call has no final status to judge." />
    </testcase>
    <testcase classname="agent-scenario.yaml" name="turn.completes" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="turn.flushed" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="usage.accurate" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="wire.credentials" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="wire.framing" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="wire.reserved" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="wire.response" time="0.114" />
    <testcase classname="agent-scenario.yaml" name="wire.schema" time="0.114" />
  </testsuite>
</testsuites>
