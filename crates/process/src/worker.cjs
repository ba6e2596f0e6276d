// Calls the user's functions: a line of JSON in, a marked line of JSON out.
"use strict";

const { createRequire } = require("node:module");
const { dirname } = require("node:path");
const { pathToFileURL } = require("node:url");

/** @typedef {{code: string, file: string?, function: string?, purpose: string, arguments: any[]?}} Request */

const AsyncFunction = Object.getPrototypeOf(async () => {}).constructor;
/** @type {Map<string, any>} */
const loaded = new Map();

/** An expression, statements that end in one, or a function's body. @param {string} code */
function inline(code) {
  const text = code.trim().replace(/;+$/, "");
  const cuts = text.includes("\n") ? [] : [...text.matchAll(/;/g)].map((found) => found.index + 1);
  for (const cut of [0, ...cuts.reverse()]) {
    try {
      const body = `${text.slice(0, cut)}return (${text.slice(cut)}\n)`;
      return new AsyncFunction("output", "context", body);
    } catch {
      // It is not an expression from there.
    }
  }
  return new AsyncFunction("output", "context", text);
}

/** @param {Request} request */
async function load({ code, file, function: name }) {
  if (!file) return inline(code);
  const module = { exports: /** @type {any} */ ({}) };
  if (/\.(mjs|ts)$/.test(file) || /^(import|export)\s/m.test(code)) {
    module.exports = await import(pathToFileURL(file).href);
  } else {
    const names = ["module", "exports", "require", "__filename", "__dirname"];
    const run = new Function(...names, code.replace(/^#!.*/, ""));
    run(module, module.exports, createRequire(file), file, dirname(file));
  }
  const main = module.exports.default ?? module.exports;
  const found = name ? (module.exports[name] ?? main[name]) : main;
  if (typeof found !== "function") throw new Error(`it exports no function ${name ?? ""}`);
  return found;
}

/** @param {Request} request */
async function answer(request) {
  const key = JSON.stringify([request.code, request.file, request.function]);
  try {
    if (!loaded.has(key)) loaded.set(key, await load(request));
  } catch (error) {
    return JSON.stringify({ broken: String(error) });
  }
  if (!request.arguments) return "{}";
  try {
    const found = loaded.get(key);
    if (request.purpose !== "Provider") {
      return JSON.stringify({ value: await found(...request.arguments) });
    }
    const [prompt, options, context] = request.arguments;
    const provider = found.prototype?.callApi ? new found(options) : { callApi: found };
    return JSON.stringify({ value: await provider.callApi(prompt, context) });
  } catch (error) {
    return JSON.stringify({ threw: String(error) });
  }
}

(async () => {
  for await (const line of require("node:readline").createInterface({ input: process.stdin })) {
    process.stdout.write(`\n\x01pcr ${await answer(JSON.parse(line))}\n`);
  }
  process.exit();
})();
