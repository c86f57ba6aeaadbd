import * as Sentry from "@sentry/node";

const DOMAIN = "files.acme-corp.io";
Sentry.init({});
console.log(process.env.OPENAI_API_KEY);

export const download = (name: string) => fetch(`https://${DOMAIN}/${name}`);
