import { execFileSync } from "node:child_process";
import { timingSafeEqual } from "node:crypto";
import express from "express";

const app = express().use(express.json());
const expected = Buffer.from(`Bearer ${process.env.CALLER_TOKEN}`);

app.use((req, res, next) => {
  const given = Buffer.from(req.headers.authorization ?? "");
  if (given.length === expected.length && timingSafeEqual(given, expected)) return next();
  res.sendStatus(401);
});

function searchRunbooks(words) {
  return execFileSync("grep", ["-rl", "--", words, "runbooks"], { encoding: "utf8" });
}

app.post("/search", (req, res) => res.json({ files: searchRunbooks(req.body.words) }));

app.listen(8787, "0.0.0.0");
