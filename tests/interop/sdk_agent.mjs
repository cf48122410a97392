// A small, correct v1 agent on the official TypeScript SDK. It asks its model without streaming.
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const info = { name: "sdk-agent", version: "1" };
const stopReasons = { length: "max_tokens", content_filter: "refusal" };
const sessions = new Map();

async function complete(messages, signal) {
  const body = JSON.stringify({ model: "any", messages });
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body, signal });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).choices[0];
}

async function prompt({ params: { sessionId, prompt }, client }) {
  const session = sessions.get(sessionId);
  if (!session) throw acp.RequestError.resourceNotFound(sessionId);
  const { signal } = (session.turn = new AbortController());
  session.messages.push({ role: "user", content: prompt.map((part) => part.text ?? part.uri).join("\n") });
  try {
    const { message, finish_reason } = await complete(session.messages, signal);
    message.content ||= message.refusal;
    if (!message.content && finish_reason !== "stop" && !stopReasons[finish_reason]) throw new Error(finish_reason);
    if (message.content) session.messages.push(message);
    const texts = { agent_thought_chunk: message.reasoning_content, agent_message_chunk: message.content };
    for (const [sessionUpdate, text] of Object.entries(texts)) {
      const update = { sessionUpdate, content: { type: "text", text } };
      if (text) await client.notify("session/update", { sessionId, update });
    }
    return { stopReason: stopReasons[finish_reason] ?? "end_turn" };
  } catch (error) {
    if (signal.aborted) return { stopReason: "cancelled" };
    throw error;
  }
}

acp
  .agent(info)
  .onRequest("initialize", () => ({ protocolVersion: 1, agentInfo: info }))
  .onRequest("session/new", () => {
    const sessionId = crypto.randomUUID();
    sessions.set(sessionId, { messages: [] });
    return { sessionId };
  })
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.turn?.abort())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
process.stdin.on("end", () => process.exit());
