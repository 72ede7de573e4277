// Writes test results, one JSON line each, from inside the project's Node.js.
"use strict";
const { appendFileSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { inspect, stripVTControlCharacters } = require("node:util");

const MAX_OUTPUT = 6000;
const MAX_FRAMES = 30;
const RUNNERS_FRAME = /^ +at .*(\bnode:|\/node_modules\/(\.pnpm\/)?@?(jest|vitest|mocha)\b|\/fixsmith_).*\n?/gm;
// Bound now, because tests mock it.
const { stringify } = JSON;

// Kept on `process`, since a runner may load this file again after `claim`.
const request = (process[Symbol.for("fixsmith.request")] ??= JSON.parse(
  readFileSync(process.env.FIXSMITH_REQUEST, "utf8"),
));
const fileOf = (id) => id.split("::")[0];
const onlyFiles = request.only && [...new Set(request.only.map(fileOf))];
const doneFiles = new Set(request.skip.map(fileOf));

function emit(event) {
  appendFileSync(request.report, stringify(event.id ? { ...event, path: fileOf(event.id) } : event) + "\n");
}

/** A runner that the tests themselves start must not report to the host. */
function claim() {
  delete process.env.FIXSMITH_REQUEST;
}

/** Says that the runner got through. Only the first call counts. */
function end() {
  if (!request.ended) emit({ event: "end" });
  request.ended = true;
}

const projectPath = (file) => path.relative(request.workdir, path.resolve(file));

const covers = (group, file) => group === "." || file === group || file.startsWith(group + "/");

function isWanted(file) {
  const own = projectPath(file);
  return !doneFiles.has(own) && (!onlyFiles || onlyFiles.some((group) => covers(group, own)));
}

/** Gives the ids of one file's tests, numbering those whose titles repeat. */
function namer(file) {
  const seen = new Map();
  return (titles) => {
    const id = [projectPath(file), ...titles].join("::");
    seen.set(id, (seen.get(id) ?? 0) + 1);
    return seen.get(id) === 1 ? id : `${id}[${seen.get(id)}]`;
  };
}

/** Vitest and Chai shorten the values in the message, and keep them whole beside it. */
function comparison(error) {
  if (typeof error?.diff === "string" && error.diff.includes("\n")) return `${error.diff}\n`;
  const show = (value) => inspect(value, { depth: 6 }).slice(0, MAX_OUTPUT / 4);
  return error?.showDiff ? `expected: ${show(error.expected)}\nactual: ${show(error.actual)}\n` : "";
}

function failure(error) {
  const stack = String(error?.stack || error);
  const said = error?.message && !stack.includes(error.message) ? `${error.message}\n${stack}` : stack;
  const text = stripVTControlCharacters(said).replace(RUNNERS_FRAME, "").trim();
  const frames = [...text.matchAll(/^\s*at (?:(.*?) \()?(?:file:\/\/)?(\/.*?):(\d+):\d+\)?$/gm)]
    .map(([, name, file, line]) => ({ path: projectPath(file), line: Number(line), function: name ?? "" }))
    .filter((frame) => !/^\.\.|node_modules\//.test(frame.path));
  const head = error?.message ? `${error.name ?? "Error"}: ${error.message}` : text.split(/\n\s*at /)[0];
  return {
    message: stripVTControlCharacters(head).replace(/\s+/g, " ").trim().slice(0, 600),
    output: (stripVTControlCharacters(comparison(error)) + text).slice(0, MAX_OUTPUT),
    frames: frames.slice(0, MAX_FRAMES).reverse(),
  };
}

module.exports = { claim, covers, doneFiles, emit, end, failure, isWanted, namer, onlyFiles, projectPath, request };
