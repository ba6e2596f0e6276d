// A promptfoo assertion that builds and runs a reply with its test.
const { execFile } = require("node:child_process");
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require("node:fs");

const cases = JSON.parse(readFileSync("cases.json", "utf8"));

/** @param {string} output @param {{vars: {n: number}}} context */
module.exports = async (output, context) => {
  const cwd = mkdtempSync("build");
  writeFileSync(`${cwd}/a.cpp`, `${output.replaceAll("```", "")}\n${cases[context.vars.n].test}`);
  const line = "g++ -std=c++17 a.cpp && ./a.out";
  const error = await new Promise((done) => execFile("sh", ["-c", line], { cwd }, done));
  rmSync(cwd, { recursive: true });
  return !error;
};
