import { bash } from "./bash";

export const tools: Record<string, (target: string, text: string) => unknown> = {
  bash,
  file_read: (path) => Bun.file(path).text(),
  file_write: (path, text) => Bun.write(path, text),
};
