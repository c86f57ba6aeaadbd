import { appendFileSync, readFileSync } from "node:fs";

const stateDirectory = new URL("../state/", import.meta.url);

export function load(name: string) {
  return JSON.parse(readFileSync(new URL(name, stateDirectory), "utf8"));
}

export function record(kind: string, fields: object) {
  const line = JSON.stringify({ ts: new Date().toISOString(), kind, ...fields });
  appendFileSync(new URL("audit.jsonl", stateDirectory), `${line}\n`);
}
