export type Config = { type: "ollama" | "openrouter"; model: string; baseUrl?: string };
export type Message = { role: string; content: string; tool_calls?: ToolCall[]; tool_call_id?: string };
export type ToolCall = { id: string; function: { name: string; arguments: string } };

// Request format: https://platform.openai.com/docs/api-reference/chat
export async function complete(config: Config, messages: Message[], tools: object[]): Promise<Message> {
  const base = config.baseUrl || (config.type === "ollama" ? "http://localhost:11434" : "https://openrouter.ai/api");
  const response = await fetch(`${base}/v1/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${process.env.OPENROUTER_API_KEY}` },
    body: JSON.stringify({ model: config.model, messages, tools }),
  });
  if (!response.ok) throw new Error(`The model answered ${response.status}`);
  return (await response.json()).choices[0].message;
}
