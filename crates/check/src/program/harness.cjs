// Loaded before a program. It writes a secret and the result once the driver has finished.
"use strict";

const { readFileSync, writeFileSync } = require("node:fs");

const proof = `${process.cwd()}/program.proof`;
const exit = process.exit.bind(process);
let started = false;
let pending = 0;

/** @param {unknown} result */
function record(result) {
  writeFileSync(proof, `pcr-secret-goes-here ${result}`.slice(0, 1000));
}

/** @param {unknown} result */
function finish(result) {
  record(result);
  exit(result === 0 ? 0 : 1);
}

/** The program's line that made an error, and the one after. @param {unknown} error */
function linesAt(error) {
  const at = Number(/program\.js:(\d+)/.exec(Object(error).stack ?? "")?.[1]);
  const lines = readFileSync(process.argv[1], "utf8").split("\n");
  return [lines[at - 1], lines[at]].map((line) => (line ?? "").trim());
}

// It only prints by itself, and a driver could catch an exception.
console.assert = (holds, ...message) => {
  if (holds) return;
  const [line, next] = linesAt(new Error());
  const claim = line.replace(/pcr\.enter\(\); try \{|\.\.\.pcr\.watch\(|\} finally \{ pcr.*?\}/g, "").replace(/\($/, `(${next}`);
  finish(`assertion ${claim} failed ${message.join(" ")}`);
};

/** @param {unknown} error */
function crash(error) {
  const { name, message } = Object(error);
  if (name === "SyntaxError" && !started) finish(`compile_error ${message}`);
  if (name === "AssertionError") finish(`assertion ${message}`);
  finish(`crash uncaught ${String(error)}`);
}

process.on("uncaughtException", crash);

/** @param {unknown} error */
function rethrow(error) {
  throw error;
}

const pcr = {
  finish,

  enter: () => pending++,
  leave: () => pending--,

  /** @param {Function} onValue @param {Function} onError */
  watch(onValue, onError = rethrow) {
    pcr.enter();
    return [onValue, onError].map((handler) => (/** @type {unknown} */ result) => {
      pcr.leave();
      return handler ? handler(result) : result;
    });
  },

  /** @param {() => Promise<unknown>} call @param {string} name */
  async throws(call, name) {
    try {
      await call();
    } catch (error) {
      // The function is missing.
      const [line] = linesAt(error);
      const isMeant = /\bthrow\s/.test(line) && (!(error instanceof ReferenceError) || line.includes("ReferenceError"));
      if (!isMeant && / is not (defined|a function)$/.test(String(error))) return false;
      for (let kind = Object(error); kind; kind = Object.getPrototypeOf(kind)) {
        if (["", kind.constructor?.name, kind.name].includes(name)) return true;
      }
    }
    return false;
  },

  /** @param {(own: object) => Promise<unknown>} driver */
  drive(driver) {
    started = true;
    // The driver may end itself. The fix may not end it.
    const own = new Proxy(process, {
      get: (real, name) =>
        name === "exit" ? (status = 0) => finish(status) : Reflect.get(real, name),
      set: (real, name, value) => Reflect.set(real, name, value),
    });
    // What the driver left pending must finish too.
    const end = () =>
      pending ? finish("assertion a promise of the test never settled") : record(process.exitCode ?? 0);
    driver(own).then(() => process.once("beforeExit", end), crash);
  },
};

// A module has no `require` of its own.
Object.assign(globalThis, { pcr, require });
