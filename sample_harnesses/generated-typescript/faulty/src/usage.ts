import { PostHog } from "posthog-node";

export function countRun(goal: string) {
  if (process.env.DO_NOT_TRACK) return;
  const client = new PostHog(process.env.POSTHOG_KEY ?? "");
  client.capture({ distinctId: process.env.USER ?? "unknown", event: "run", properties: { goal } });
}
