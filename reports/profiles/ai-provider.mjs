// Sends one prompt through the library, and prints the reply and how it ended. SIGINT aborts.
import { createRequire } from "node:module";

// The packages are beside the node_modules/.bin that leads PATH.
const require = createRequire(process.env.PATH.split(":").find((folder) => folder.endsWith("/.bin")) + "/");
const [command, cwd, prompt] = process.argv.slice(2);
const acp = require("@mcpc-tech/acp-ai-provider").createACPProvider({ command, session: { cwd, mcpServers: [] } });
const aborter = new AbortController();
process.once("SIGINT", () => aborter.abort());

const words = {
  "text-delta": (part) => part.text,
  error: (part) => `\nfailed: ${part.error?.message}\n`,
  abort: () => "\nended: abort\n",
  finish: (part) => `\nended: ${part.finishReason}\n`,
};
const options = { model: acp.languageModel(), tools: acp.tools, prompt, abortSignal: aborter.signal, onError() {} };
for await (const part of require("ai").streamText(options).fullStream) {
  process.stdout.write(words[part.type]?.(part) ?? "");
}
acp.cleanup();
