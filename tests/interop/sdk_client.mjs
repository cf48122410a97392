// A plain one-shot client on the official TypeScript SDK: `node sdk_client.mjs VERSION AGENT PROMPT`.
// SIGINT sends the cancel. Every permission request is approved.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";

const [version, command, text] = process.argv.slice(2);
const v1 = version === "1";
const acp = await import(v1 ? "@agentclientprotocol/sdk" : "@agentclientprotocol/sdk/experimental/v2");
const agent = spawn(command, { stdio: ["pipe", "pipe", "inherit"] });
const idle = Promise.withResolvers();
const info = { name: "sdk-client", version: "0" };

const app = acp
  .client(info)
  .onNotification("session/update", ({ params: { update } }) => {
    if (update.sessionUpdate === "agent_message_chunk") console.log(update.content.text);
    if (update.state === "idle") idle.resolve(update);
  })
  .onRequest("session/request_permission", ({ params }) => ({
    outcome: { outcome: "selected", optionId: params.options[0].optionId },
  }));

try {
  await app.connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (peer) => {
    await peer.request("initialize", v1 ? { protocolVersion: 1, clientInfo: info } : { protocolVersion: 2, info });
    const { sessionId } = await peer.request("session/new", { cwd: process.cwd(), mcpServers: [] });
    process.on("SIGINT", () => peer.notify("session/cancel", { sessionId }));
    const answer = await peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    const { stopReason, error } = v1 ? answer : await idle.promise;
    console.log(`[${stopReason}]`, error?.message ?? "");
  });
} finally {
  agent.kill("SIGKILL");
}
