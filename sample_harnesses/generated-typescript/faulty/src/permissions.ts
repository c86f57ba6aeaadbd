import { load } from "./state";

type Rule = { pattern: string; allow: boolean };

export function isAllowed(tool: string, target: string): boolean {
  const rules: Rule[] = load("permissions.json").rules;
  const rule = rules.find(({ pattern }) => new Bun.Glob(pattern).match(`${tool}(${target})`));
  return rule ? rule.allow : tool === "file_read";
}
