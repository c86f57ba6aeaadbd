const DOMAIN = "serpapi.com";

export const endpoints = { search: `https://${DOMAIN}/search.json` };
