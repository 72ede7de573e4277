// Reports Mocha's tests. A reporter could not go on after a file that fails to load, nor choose tests.
"use strict";
const report = require("./fixsmith_report.cjs");

const skip = new Set(report.request.skip);
const only = report.request.only && new Set(report.request.only);
const groups = [...(only ?? [])].filter((id) => !id.includes("::"));
const isWanted = (id, file) =>
  !skip.has(id) && (!only || only.has(id) || groups.some((group) => report.covers(group, file)));

/** Leaves one file at a time for Mocha to load. All are loaded, since any may hold hooks for the others. */
function* loadings(mocha) {
  report.claim();
  report.emit({ event: "begin", runner: "mocha" });
  const { files } = mocha;
  for (const file of files.filter((file) => !skip.has(report.projectPath(file)))) {
    const id = report.projectPath(file);
    let result = { outcome: "collected" };
    report.emit({ event: "start", id });
    mocha.files = [file];
    yield (error) => (result = { outcome: "error", ...report.failure(error) });
    const matters = !only || report.onlyFiles.some((group) => report.covers(group, id));
    report.emit({ event: "result", id, ...(matters ? result : { outcome: "collected" }) });
  }
  mocha.files = files;
}

/** Drops the tests that are not wanted, and gives the others' ids. */
function select(suite, ids = new Map(), namers = new Map(), titles = []) {
  suite.tests = suite.tests.filter((test) => {
    const file = test.file ?? suite.file ?? ".";
    if (!namers.has(file)) namers.set(file, report.namer(file));
    const id = namers.get(file)([...titles, test.title]);
    return isWanted(id, report.projectPath(file)) && ids.set(test, id);
  });
  for (const inner of suite.suites) select(inner, ids, namers, [...titles, inner.title]);
  return ids;
}

function listen(runner, ids) {
  const waiting = new Set(ids.values());
  // A retry is a copy of the test that began last.
  let current;
  const finish = (id, result, test) => {
    waiting.delete(id);
    if (id) report.emit({ event: "result", id, seconds: (test?.duration ?? 0) / 1000, ...result });
  };
  const idOf = (test) => ids.get(test) ?? current;
  let lastError;

  runner.on("test", (test) => (current = idOf(test)) && report.emit({ event: "start", id: current }));
  runner.on("pass", (test) => finish(idOf(test), { outcome: "passed" }, test));
  runner.on("pending", (test) => finish(idOf(test), { outcome: "skipped" }));
  runner.on("fail", (failed, error) => {
    lastError = { outcome: "error", ...report.failure(error) };
    if (failed.type === "test") {
      const outcome = /timeout of \d+ms exceeded/i.test(lastError.message) ? "timeout" : "failed";
      return finish(idOf(failed), { ...lastError, outcome }, failed);
    }
    // A hook that fails keeps the rest of its group from running.
    const lost = [];
    failed.parent.eachTest((test) => waiting.has(ids.get(test)) && !test.pending && lost.push(ids.get(test)));
    for (const id of lost.length ? lost : [current ?? "."]) finish(id, lastError);
  });
  runner.on("end", () => {
    // Mocha gives up after an error from a test that had already passed.
    if (runner._abort) for (const id of waiting) finish(id, lastError);
    report.end();
  });
}

module.exports = ({ prototype }) => {
  const { loadFiles, loadFilesAsync, run } = prototype;
  let isOurs = true;
  let ids;
  // Before version 7.1, `run` loads the files itself.
  prototype.loadFiles = function (...more) {
    if (!isOurs) return loadFiles.apply(this, more);
    isOurs = false;
    for (const fail of loadings(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        fail(error);
      }
    }
    ids = select(this.suite);
  };
  prototype.loadFilesAsync = async function (...more) {
    if (!isOurs) return loadFilesAsync.apply(this, more);
    isOurs = false;
    for (const fail of loadings(this)) await loadFilesAsync.apply(this, more).catch(fail);
    ids = select(this.suite);
  };
  prototype.run = function (...more) {
    // The tests may run a Mocha of their own.
    prototype.run = run;
    const runner = run.apply(this, more);
    listen(runner, ids);
    return runner;
  };
};
