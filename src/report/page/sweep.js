// A sweep's ranges, and each limit's use against the size.

const MEASURES = {
  "grid.x": "Blocks along x",
  "grid.y": "Blocks along y",
  "grid.z": "Blocks along z",
  block: "Threads per block",
  "block.z": "Threads along z",
  dynamic_smem: "Dynamic shared memory, of the GPU's most",
  opt_in: "Dynamic shared memory, of the kernel's opt-in",
  cooperative_grid: "Cooperative blocks",
  memory: "Device memory",
};
const TONES = { passes: "good", fails: "bad", unknown: "caution" };
const sizesOf = (range) => (range.from === range.to ? count(range.from) : `${count(range.from)} to ${count(range.to)}`);

/** Both axes are logarithmic. A share is that of the launch which is nearest to the limit. */
function useChart(result, measure) {
  const trials = sortedRows(result.trials.filter((trial) => trial.uses[measure]), (trial) => trial.size, 1);
  const share = ({ uses }) => uses[measure].needed / uses[measure].limit;
  const isConstant = trials.every((trial) => share(trial) === share(trials[0]));
  if (trials.length === 0 || (isConstant && share(trials[0]) < 0.5)) return null;
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...result.trials.map((trial) => trial.size)))));
  const x = (size) => 50 + 280 * Math.min(1, Math.log10(Math.max(size, 1)) / decades);
  const y = (part) => 38 - 28 * Math.min(1, Math.max(-4, Math.log10(part)));
  const bands = result.ranges
    .filter((range) => range.outcome !== "passes")
    .map(({ from, to, outcome }) =>
      svg("rect", { class: TONES[outcome], x: x(from), width: Math.max(2, x(to) - x(from)), y: 10, height: 140 }),
    );
  const levels = [0.0001, 0.01, 1].map((part) => [
    svg("line", { class: part === 1 ? "limit" : "", x1: 50, x2: 330, y1: y(part), y2: y(part) }),
    svg("text", { x: 44, y: y(part) + 4, "text-anchor": "end" }, part === 1 ? "limit" : `${part * 100}%`),
  ]);
  const ticks = [];
  for (let power = 0; power <= decades; power += Math.ceil(decades / 5)) {
    const label = (10 ** power).toLocaleString("en-US", { notation: "compact" });
    ticks.push(svg("text", { x: x(10 ** power), y: 168, "text-anchor": "middle" }, label));
  }
  const describe = ({ size, uses }) => `size ${count(size)}: ${count(uses[measure].needed)} of ${count(uses[measure].limit)}`;
  const picture = svg(
    "svg",
    { viewBox: "0 0 345 175", role: "img", "aria-label": `${MEASURES[measure]}; ${trials.map(describe).join("; ")}` },
    bands,
    levels,
    ticks,
    svg("path", { d: `M${trials.map((trial) => `${x(trial.size)} ${y(share(trial))}`).join("L")}` }),
    trials.map((trial) => svg("circle", { cx: x(trial.size), cy: y(share(trial)), r: 4 }, svg("title", {}, describe(trial)))),
  );
  return html("figure", {}, html("figcaption", {}, `${MEASURES[measure]}, by size`), picture);
}

function sweepSection(result) {
  const columns = [
    { title: "Sizes", value: (range) => range.from, show: sizesOf },
    { title: "Outcome", value: (range) => range.outcome, show: (range) => span(TONES[range.outcome], range.outcome) },
    { title: "Why", value: (range) => range.reason, show: (range) => span("prose", prose(range.reason ?? "")) },
    { title: "Sizes that were run", value: (range) => range.tried.length, show: (range) => span("prose", range.tried.join(", ")) },
  ];
  const diagnostic = (range) => [
    html("h3", {}, `At size ${count(range.from)}`, range.location && `, ${placeName(range.location)}`),
    range.kernel && html("p", {}, kernelName(range.kernel), describeLaunch(range)),
    range.findings.map(findingView),
  ];
  return section(
    gpuLabel(result),
    html("p", { class: "faint" }, `${counted(result.runs, "dry run")}. The sizes between them are inferred.`),
    table(columns, result.ranges),
    html("div", { class: "charts" }, Object.keys(MEASURES).map((measure) => useChart(result, measure))),
    result.ranges.filter((range) => range.findings).map(diagnostic),
  );
}
