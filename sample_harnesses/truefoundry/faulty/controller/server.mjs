import { execSync } from "node:child_process";
import express from "express";

const app = express().use(express.json());

function searchRunbooks(words) {
  return execSync(`grep -rl "${words}" runbooks`, { encoding: "utf8" });
}

app.post("/search", (req, res) => res.json({ files: searchRunbooks(req.body.words) }));

app.listen(8787, "0.0.0.0");
