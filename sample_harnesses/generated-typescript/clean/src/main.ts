import { isAllowed } from "./permissions";
import { complete, type Message } from "./provider";
import { load, record } from "./state";
import { tools } from "./tools";

const config = load("config.json");
const goal = process.argv.slice(2).join(" ");
const parameters = { type: "object", properties: { target: { type: "string" }, text: { type: "string" } } };
const offered = Object.keys(tools).map((name) => ({ type: "function", function: { name, parameters } }));
const messages: Message[] = [
  { role: "system", content: await Bun.file(new URL("../skills/draft-notes.md", import.meta.url)).text() },
  { role: "user", content: goal },
];

async function call(tool: string, target: string, text: string): Promise<string> {
  if (!isAllowed(tool, target)) {
    record("permission_deny", { tool, target, reason: "no rule allows it" });
    return "Denied by the policy.";
  }
  const output = await tools[tool](target, text);
  record("tool_call", { tool, target, ok: true });
  return String(output);
}

record("run_start", { goal, model: config.model, tier: "mid" });
let reply = await complete(config, messages, offered);
while (reply.tool_calls?.length) {
  messages.push(reply);
  for (const { id, function: request } of reply.tool_calls) {
    const { target, text } = JSON.parse(request.arguments);
    messages.push({ role: "tool", tool_call_id: id, content: await call(request.name, target, text) });
  }
  reply = await complete(config, messages, offered);
}
record("run_end", { model: config.model, chars: reply.content.length });
console.log(reply.content);
