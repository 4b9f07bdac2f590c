// The table of kernels by GPUs, and one verdict in full.

const fails = (verdict) => verdict.launches === false;
const isUnknown = (verdict) => verdict.launches === null;
const warns = (verdict) => verdict.findings?.some((finding) => finding.severity === "warning");
const causeOf = (verdict) => verdict.findings?.find((finding) => finding.severity === "error")?.rule;
/** A run also judges calls that have no kernel, such as an allocation. Only its verdicts have a count. */
const subjectOf = (verdict) => verdict.kernel ?? (verdict.count ? "A CUDA call" : "The kernel described");
/** Failures first, then unknown verdicts, then by occupancy. */
const rankOf = (verdict) => (fails(verdict) ? -2 : isUnknown(verdict) ? -1 : (verdict.occupancy ?? 1));

function outcome(verdict) {
  const estimated = verdict.estimated && " (estimated)";
  if (fails(verdict)) return span("bad", "✗ fails", causeOf(verdict) && `: ${causeOf(verdict)}`, estimated);
  if (isUnknown(verdict)) return span("caution", "? unknown");
  const occupancy = typeof verdict.occupancy === "number" && `, ${percent(verdict.occupancy)}`;
  const largest = !verdict.block && verdict.max_block > 0 && ` up to ${verdict.max_block} threads`;
  const warning = warns(verdict) && ", warning";
  return span(warning ? "caution" : "good", "✓ fits", largest, occupancy, warning, estimated);
}

function describeLaunch(verdict) {
  const names = { block: "block", grid: "grid", cluster: "cluster", dynamic_smem: "dynamic shared bytes" };
  const stated = Object.keys(names).filter((field) => verdict[field]);
  return stated.map((field) => `${names[field]} ${verdict[field]}`).join(", ");
}

function gauge({ needed, limit, unit }) {
  const scale = Math.max(needed, limit);
  const excess = needed > limit && span("bad", `, ${count(needed - limit)} over`);
  return html(
    "div",
    { class: "gauge" },
    [span("", "Needed"), bar(needed, limit, scale), span("", `${count(needed)} ${unit}`, excess)],
    [span("", "Limit"), bar(limit, limit, scale), span("", `${count(limit)} ${unit}`)],
  );
}

function findingView(finding) {
  const heading = span(finding.severity === "error" ? "bad" : "caution", `${finding.severity} [${finding.rule}]: `);
  return html(
    "div",
    { class: "finding" },
    html("p", {}, html("strong", {}, heading, prose(finding.message))),
    "needed" in finding && gauge(finding),
    finding.notes.map((note) => html("p", { class: "faint" }, prose(note))),
    finding.fixes.map(fixView),
  );
}

function verdictView(verdict) {
  const facts = Object.entries({
    Code: verdict.image,
    Registers: verdict.regs,
    "Largest block": verdict.max_block,
    "Blocks per SM": verdict.blocks_per_sm,
    "Limited by": verdict.limited_by?.join(", "),
    "Best blocks": verdict.best_blocks?.join(", "),
    "Runtime error": verdict.runtime_error,
    Launches: verdict.count,
    "Launched at": verdict.location && placeName(verdict.location),
    "Called from": verdict.python_location && placeName(verdict.python_location),
    File: verdict.file,
    Row: verdict.row,
  }).filter(([, value]) => value);
  const launch = describeLaunch(verdict);
  return [
    html("h2", {}, html("code", {}, subjectOf(verdict)), ` on ${gpuLabel(verdict)}`),
    html("p", { class: "lead" }, outcome(verdict), launch && ` · ${launch}`),
    html("p", { class: "faint" }, facts.map((fact) => fact.join(": ")).join(" · ")),
    verdict.remark && html("p", {}, verdict.remark),
    (verdict.findings ?? []).map(findingView),
    list(verdict.thresholds ?? []),
  ];
}

/** A row for each kernel and launch, worst first. A second verdict for one cell opens another row. */
function matrixRows(verdicts, launchOf) {
  const rows = new Map();
  const repeats = new Map();
  for (const verdict of verdicts) {
    const launch = launchOf(verdict);
    const subject = JSON.stringify([verdict.symbol, verdict.kernel, verdict.file, launch]);
    const gpu = gpuLabel(verdict);
    const repeat = repeats.get(subject + gpu) ?? 0;
    repeats.set(subject + gpu, repeat + 1);
    if (!rows.has(subject + repeat)) rows.set(subject + repeat, { name: subjectOf(verdict), launch, cells: new Map() });
    rows.get(subject + repeat).cells.set(gpu, verdict);
  }
  return sortedRows([...rows.values()], (row) => rankOf(worstOf(row)), 1);
}

const worstOf = (row) => [...row.cells.values()].reduce((a, b) => (rankOf(b) < rankOf(a) ? b : a));

function summary(verdicts, isExcerpt) {
  const failing = verdicts.filter(fails).length;
  const unknown = verdicts.filter(isUnknown).length;
  const fitting = verdicts.length - failing - unknown;
  const shown = isExcerpt ? " shown" : "";
  const text = `${counted(verdicts.length, "verdict")}${shown}: ${count(failing)} failing, ${count(unknown)} unknown`;
  return html("p", { class: "lead" }, `${text}, ${count(fitting)} fitting`);
}

/** The table, and below it the chosen verdict, to which `more` may add. `names` are the kernels' short ones. */
function verdictSections(title, verdicts, options = {}) {
  const { launchOf = describeLaunch, more = () => null, onShow = () => {}, names = [], isExcerpt = false } = options;
  if (verdicts.length === 0) return section(title, html("p", {}, "None."));
  const detail = html("section", { id: "detail", tabindex: -1 });
  function show(verdict, origin) {
    const back = origin && html("button", { onclick: () => origin.focus() }, "Back to the table");
    refill(detail, verdictView(verdict), more(verdict), back);
    onShow(verdicts.indexOf(verdict));
    if (origin) detail.focus();
  }
  const cell = (verdict) =>
    verdict ? html("button", { onclick: (event) => show(verdict, event.currentTarget) }, outcome(verdict)) : "–";
  const rows = matrixRows(verdicts, launchOf);
  const shortNames = new Map(verdicts.map((verdict, index) => [verdict.kernel, names[index]]));
  const nameCell = (row) => kernelName(row.name, shortNames.get(row.name));
  const columns = [{ title: "Kernel", value: (row) => row.name, show: nameCell }];
  if (rows.some((row) => row.launch)) columns.push({ title: "Launch", value: (row) => row.launch });
  for (const gpu of new Set(verdicts.map(gpuLabel))) {
    columns.push({
      title: gpu,
      value: (row) => (row.cells.has(gpu) ? rankOf(row.cells.get(gpu)) : null),
      show: (row) => cell(row.cells.get(gpu)),
    });
  }
  const any = (test) => (row) => [...row.cells.values()].some(test);
  const kinds = { All: () => true, Failures: any(fails), Unknown: any(isUnknown), Warnings: any(warns) };
  const text = (row) => [row.name, row.launch, ...[...row.cells.values()].map(causeOf)].join(" ");
  show(worstOf(rows[0]));
  return [section(title, summary(verdicts, isExcerpt), table(columns, rows, { text, kinds })), detail];
}
