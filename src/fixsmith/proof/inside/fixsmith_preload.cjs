// Loaded into each Node.js process of the test command. Adds reporting to whichever runner it turns out to be.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const program = process.argv[1] ?? "";

function setOptions(overridden, added) {
  process.argv = [...process.argv.filter((word) => !overridden.test(word)), ...added];
  // Otherwise a missing snapshot is written, and its test passes.
  process.env.CI = "true";
}

function startJest(report) {
  report.claim();
  report.emit({ event: "begin", runner: "jest" });
  setOptions(/^(-b|--bail(=.*)?|--watch(All)?(=.*)?|--ci|--forceExit|--passWithNoTests)$/, [
    ...["--ci", "--forceExit", "--passWithNoTests", "--no-watchman"],
    `--filter=${path.join(__dirname, "fixsmith_jest_filter.cjs")}`,
    "--reporters=default",
    `--reporters=${path.join(__dirname, "fixsmith_jest.cjs")}`,
  ]);
}

function startVitest(report) {
  report.claim();
  report.emit({ event: "begin", runner: "vitest" });
  // Vitest joins filters with "or", so ours would widen the command's own.
  const hasFilters = process.argv.slice(2).some((word) => !/^(-|run$|watch$)/.test(word));
  const wanted = hasFilters ? [] : (report.onlyFiles ?? []);
  const local = (file) => path.relative(".", path.join(report.request.workdir, file)) || ".";
  setOptions(/^(-w|--watch|--run|--passWithNoTests|--allowOnly)$/, [
    ...(wanted.includes(".") ? [] : wanted.map(local)),
    ...[...report.doneFiles].map((file) => `--exclude=${local(file).replace(/[[\]{}()*?!]/g, "\\$&")}`),
    ...["--run", "--passWithNoTests", "--allowOnly", "--reporter=default"],
    `--reporter=${path.join(__dirname, "fixsmith_vitest.mjs")}`,
  ]);
  // Vite compiles its configuration into node_modules, and goes elsewhere only if it is denied access.
  const { mkdir } = fs.promises;
  fs.promises.mkdir = (folder, ...more) =>
    path.basename(String(folder)) === ".vite-temp"
      ? Promise.reject(Object.assign(new Error("node_modules is read-only"), { code: "EACCES" }))
      : mkdir(folder, ...more);
}

function startMocha() {
  // Not claimed yet: to pass on Node's own options, Mocha starts a second process.
  process.argv = process.argv.filter((word) => !/^(-[bpw]|--(bail|parallel|watch))$/.test(word));
  process.argv.push("--no-bail", "--no-parallel", "--exit", "--full-trace");
  const mocha = require("node:module").createRequire(fs.realpathSync(program))("mocha");
  require("./fixsmith_mocha.cjs")(mocha.Mocha ?? mocha);
}

if (process.env.FIXSMITH_REQUEST && require("node:worker_threads").isMainThread) {
  const report = require("./fixsmith_report.cjs");
  if (/\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?)$/.test(program)) startJest(report);
  else if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(program)) startVitest(report);
  else if (/\/(\.bin\/_?mocha|mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?)$/.test(program)) startMocha();
  else require("./fixsmith_node_test.cjs");
}
