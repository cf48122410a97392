// Loaded into the adapter by NODE_OPTIONS. It notes what runs, or serves one source file with a mutation in it.
const fs = require("node:fs");
const { fileURLToPath } = require("node:url");

const { MUTANTS_SOURCE: source, MUTANTS_COVERAGE: coverage, MUTANTS_CHANGE: change } = process.env;
const isOwn = (url) => url.startsWith("file:") && fileURLToPath(url).startsWith(source);

if (process.argv[1] && fs.realpathSync(process.argv[1]).startsWith(source)) {
  delete process.env.NODE_OPTIONS; // its children are not measured
  if (coverage) noteCoverage();
  if (change) mutate(JSON.parse(fs.readFileSync(change, "utf8")));
}

// The harness kills its subject, so V8's counts are written out as they come: before a response, and on a timer.
function noteCoverage() {
  const inspector = new (require("node:inspector").Session)();
  inspector.connect();
  inspector.post("Profiler.enable");
  inspector.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  const flush = () =>
    inspector.post("Profiler.takePreciseCoverage", (_, { result }) => {
      for (const { url, functions } of result.filter((script) => isOwn(script.url))) {
        const ran = functions.filter((each) => each.ranges.some((range) => range.count));
        fs.appendFileSync(`${coverage}/${process.pid}.jsonl`, JSON.stringify([fileURLToPath(url), ran]) + "\n");
      }
    });
  const write = process.stdout.write;
  process.stdout.write = function (data, ...rest) {
    if (!Buffer.from(data.slice(0, 100)).includes('"method"')) flush();
    return write.call(this, data, ...rest);
  };
  setInterval(flush, 250).unref();
  process.on("exit", flush);
}

function mutate({ file, start, end, text }) {
  require("node:module").registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!isOwn(url) || fileURLToPath(url) !== file) return loaded;
      const whole = fs.readFileSync(file, "utf8");
      return { ...loaded, source: whole.slice(0, start) + text + whole.slice(end) };
    },
  });
}
