import { bash } from "./bash";
import { search } from "./search";

export const tools: Record<string, (target: string, text: string) => unknown> = {
  bash,
  file_read: (path) => Bun.file(path).text(),
  file_write: (path, text) => Bun.write(path, text),
  web_search: search,
};
