// What each command's page holds.

const report = JSON.parse(document.getElementById("report-data").textContent);
const kernelColumn = { title: "Kernel", value: (row) => row.kernel, show: (row) => kernelName(row.kernel) };

function savedVerdicts(title, verdicts, options) {
  const onShow = (index) => model.starts[index] && calculator.load(model.starts[index]);
  return verdictSections(title, verdicts, { onShow, names: model.names, isExcerpt: model.left_out.length > 0, ...options });
}

function runSections() {
  const describe = (run) =>
    `${run.gpu ? `Dry run as ${run.gpu}, kernels did not run` : "Live run"}: ` +
    `${counted(run.launches, "launch", "launches")}, ` +
    `${count(run.failed_launches)} failed; ${run.timed_out ? "timed out" : `exit status ${run.exit_status}`}`;
  return [section("Program", list(report.runs.map(describe))), savedVerdicts("Launches", report.verdicts)];
}

/** `worse` is the sign of a change for the worse. The column sorts by how much worse. */
function changeColumn(title, field, worse, format = count) {
  const value = (row) =>
    row.old[field] === null || row.new[field] === null ? null : worse * (row.new[field] - row.old[field]);
  const show = (row) => {
    if (row.old[field] === row.new[field]) return span("faint", format(row.new[field]));
    const text = `${format(row.old[field])} → ${format(row.new[field])}`;
    return value(row) ? span(value(row) > 0 ? "bad" : "good", text, value(row) > 0 ? " worse" : " better") : text;
  };
  return { title, value, show };
}

function diffSections() {
  const isEstimated = (row) => row.old.estimated || row.new.estimated;
  const lineChange = (line) => `${placeName(line)}: ${count(line.old_live)} → ${count(line.new_live)} live`;
  const columns = [
    kernelColumn,
    { title: "Architecture", value: (row) => row.arch + (isEstimated(row) ? " (estimated)" : "") },
    changeColumn("Registers", "regs", 1),
    changeColumn("Shared", "static_smem", 1),
    changeColumn("Stack", "stack", 1),
    changeColumn("Spills", "spills", 1, (spills) => (spills === null ? "–" : spills ? "yes" : "no")),
    changeColumn("Spill bytes", "spill_bytes", 1),
    changeColumn("Largest block", "max_block", -1),
    changeColumn("Occupancy", "occupancy", -1, percent),
  ];
  if (report.changes.some((row) => row.lines.length > 0)) {
    columns.push({ title: "Lines", value: (row) => row.lines.length, show: (row) => list(row.lines.map(lineChange)) });
  }
  const kernels = (title, shown, rows) =>
    rows.length > 0 && section(title, table(shown, rows, { text: (row) => row.kernel }));
  const targets = [
    ...report.targets_added.map((target) => `Added ${target}`),
    ...report.targets_dropped.map((target) => `Dropped ${target}`),
  ];
  return [
    savedVerdicts("Launches that no longer fit", report.broken),
    kernels("Changed kernels", columns, report.changes) || section("Changed kernels", html("p", {}, "None.")),
    kernels("Added kernels", [kernelColumn], report.added),
    kernels("Removed kernels", [kernelColumn], report.removed),
    targets.length > 0 && section("Targets", list(targets)),
  ];
}

function pressureView(kernel) {
  const { peak, lines } = kernel;
  const peakPlace = peak.file ? placeName(peak) : peak.offset;
  const budget = kernel.live_budget ?? Infinity;
  const marks = (row) => [
    row.line && row.line === peak.line && row.file === peak.file && html("strong", {}, " peak"),
    row.live > budget && span("bad", " over"),
  ];
  const live = [
    { title: "Live registers", value: (row) => row.live, show: (row) => bar(row.live, budget, peak.live) },
    { title: "Count", value: (row) => row.live, show: (row) => [row.live, marks(row)] },
    { title: "Spills", value: (row) => row.spills || null },
  ];
  const place = (row) =>
    html("span", { title: row.file }, placeName(row).split("/").pop(), row.inlined && " (inlined)");
  const bySource = [
    { title: "Line", value: placeName, show: place },
    ...live,
    { title: "Held at peak", value: (row) => row.defines || null },
    { title: "Source", value: (row) => row.text, show: (row) => html("code", { class: "source" }, row.text) },
  ];
  const byOffset = [{ title: "Offset", value: (row) => Number(row.offset), show: (row) => row.offset }, ...live];
  const loop = (row) =>
    `The unrolled loop at ${placeName(row)} holds ${counted(row.registers, "register")} at the peak.`;
  return [
    kernel.budget !== null && gauge({ needed: kernel.regs, limit: kernel.budget, unit: "registers per thread" }),
    html("p", {}, `${counted(peak.live, "register")} live at the peak, at ${peakPlace}.`),
    list(kernel.unrolled_loops.map(loop)),
    lines.length > 0
      ? table(bySource, lines, { text: (row) => `${placeName(row)} ${row.text ?? ""}` })
      : [html("p", {}, "Build with -lineinfo to see source lines."), table(byOffset, kernel.code)],
  ];
}

const PAGES = {
  check: () => savedVerdicts("Kernels by GPU", report.verdicts),
  run: runSections,
  sweep: () => report.results.map(sweepSection),
  // Each GPU may have its own best block, so the block does not tell rows apart.
  occupancy: () => savedVerdicts("Occupancy by GPU", report.results, { launchOf: () => "" }),
  compat: () => compatSections(report),
  diff: diffSections,
  pressure: () => savedVerdicts("Kernels by GPU", report.kernels, { more: pressureView }),
};

document.querySelector("h1").textContent = document.title;
document.getElementById("theme").addEventListener("change", (event) => {
  document.documentElement.dataset.theme = event.target.value;
});
const warnings = list([...new Set(report.warnings)].map(prose));
refill(
  document.querySelector("main"),
  model.left_out.length > 0 &&
    section(
      "Left out",
      html("p", {}, prose("To stay small, this page keeps the worst and omits these. `--format json` has them all.")),
      list(model.left_out),
    ),
  warnings && section("Warnings", html("div", { class: "scroll" }, warnings)),
  PAGES[model.command](),
  calculator.node,
);
