import { execFileSync } from "node:child_process";

const IMAGE = "ghcr.io/acme/git-tools@sha256:5b0c7e1d9a4f3862c1e7d05a9b8f4c2e6d3a1f70b9c8e5d4a2f61307c9be8d45";

export function bash(command: string): string {
  const sandbox = ["run", "--rm", "--network", "none", "-v", `${process.cwd()}:/work:ro`, "-w", "/work", IMAGE];
  return execFileSync("docker", [...sandbox, "sh", "-c", command], { encoding: "utf8" });
}
