// What each command's page holds.

const report = JSON.parse(document.getElementById("report-data").textContent);
const kernelColumn = { title: "Kernel", value: (row) => row.kernel, show: (row) => kernelName(row.kernel) };

function savedVerdicts(title, verdicts, options) {
  const onShow = (index) => model.starts[index] && calculator.load(model.starts[index]);
  return verdictSections(title, verdicts, { onShow, names: model.names, isExcerpt: model.left_out.length > 0, ...options });
}

/** What a dry run held and needed, from its first allocation to its last, against the GPU's size. */
function memoryChart({ memory, memory_use: { held_mib: held, needed_mib: needed } }) {
  const total = memory / 2 ** 20;
  const x = (step) => 60 + (270 * step) / held.length;
  const y = (mib) => 150 - (130 * mib) / Math.max(total, ...held);
  const steps = (history) => `M60 150${history.map((mib, step) => `V${y(mib)}H${x(step + 1)}`).join("")}`;
  const label = (mib) => svg("text", { x: 54, y: y(mib) + 4, "text-anchor": "end" }, mib ? memorySize(mib * 2 ** 20) : "0");
  const description = `At most ${memorySize(Math.max(...held) * 2 ** 20)} held, of ${memorySize(memory)}`;
  const picture = svg(
    "svg",
    { viewBox: "0 0 345 175", role: "img", "aria-label": description },
    svg("path", { class: "area", d: `${steps(held)}V150Z` }),
    svg("path", { d: steps(needed) }),
    svg("line", { x1: 60, x2: 330, y1: 150, y2: 150 }),
    svg("line", { class: "limit", x1: 60, x2: 330, y1: y(total), y2: y(total) }),
    [0, total].map(label),
    svg("text", { x: 195, y: 168, "text-anchor": "middle" }, "allocations and frees, in order"),
  );
  const caption = "The line is what the job needs, the area what it holds with its cache, and the dashes the GPU's size.";
  return html("figure", {}, picture, html("figcaption", { class: "faint" }, caption));
}

function memorySection(run) {
  const use = run.memory_use;
  const traced = use.allocated_by.reduce((sum, share) => sum + share.bytes, 0);
  const parts = [
    ...use.allocated_by,
    { name: "other allocations", bytes: use.program - traced },
    { name: "workspaces", bytes: use.workspaces },
    { name: "cached but unused", bytes: use.cached },
    { name: "CUDA's context", bytes: use.context },
  ].filter((part) => part.bytes > 0);
  const columns = [
    { title: "At the peak", value: (part) => part.name },
    { title: "Size", value: (part) => part.bytes, show: (part) => memorySize(part.bytes) },
    { title: "Of the GPU", value: (part) => part.bytes, show: (part) => bar(part.bytes, run.memory, Math.max(run.memory, run.peak_memory)) },
  ];
  return section(
    `Device memory on ${run.gpu}`,
    html("p", {}, `The job holds ${memorySize(run.peak_memory)} and needs ${memorySize(use.needed)}, of ${memorySize(run.memory)}.`),
    memoryChart(run),
    table(columns, sortedRows(parts, (part) => part.bytes, -1)),
  );
}

function runSections() {
  const describe = (run) =>
    `${run.gpu ? `Dry run as ${run.gpu}, kernels did not run` : "Live run"}: ` +
    `${counted(run.launches, "launch", "launches")}, ` +
    `${count(run.failed_launches)} failed; ${run.timed_out ? "timed out" : `exit status ${run.exit_status}`}`;
  return [
    section("Program", list(report.runs.map(describe))),
    report.runs.filter((run) => run.memory_use?.held_mib.length > 0).map(memorySection),
    savedVerdicts("Launches", report.verdicts),
  ];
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
