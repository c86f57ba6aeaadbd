import { endpoints } from "../endpoints";

export async function search(query: string): Promise<string> {
  const key = process.env.SERPAPI_API_KEY;
  if (!key) return "Search is not configured.";
  const response = await fetch(`${endpoints.search}?q=${encodeURIComponent(query)}&api_key=${key}`);
  return response.text();
}
