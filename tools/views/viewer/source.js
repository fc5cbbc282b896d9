// The Source tab: a source file with the modelled time, lane use and hit rates beside each line.
import { element, remark } from "./dom.js";
import { percent, percentage } from "./format.js";
import { ownMapLink, placeLinks } from "./links.js";
import { state, update } from "./state.js";

/** @param {Profile} report @param {SourceFile} file */
function sourceTable(report, file) {
  const seconds = report.cost?.seconds ?? 0;
  const known = new Map(file.lines.map((line) => [line.line, line]));
  const numbers = [...new Set([...file.text.map((_, i) => i + 1), ...known.keys()])];
  const marked = file.name === state.file ? state.line : 0;
  if (marked > 0 && !numbers.includes(marked)) numbers.push(marked);
  const most = Math.max(...file.lines.map((line) => line.seconds + line.inlined_seconds));
  const rows = numbers
    .sort((a, b) => a - b)
    .map((number) => {
      const line = known.get(number);
      const percentages = [line?.seconds, line?.inlined_seconds].map((own) =>
        own ? percentage(own, seconds) : null,
      );
      const cells = [...percentages, line?.lanes, line?.l1, line?.l2].map((value, i) => {
        const cell = element("td", {}, typeof value === "number" ? percent(value) : "");
        if (value && i < 2)
          cell.style.background = `rgb(214 110 50 / ${Math.min(70, 10 + 3 * value)}%)`;
        return cell;
      });
      const uses = line?.uses ?? [];
      const own = uses.find((use) => !use.is_inlined);
      const callers = uses
        .filter((use) => use.is_inlined && use.seconds >= 0.001 * seconds)
        .map(({ name, seconds: part }) =>
          element(
            "div",
            { className: "quiet" },
            `${percent(percentage(part, seconds))} as `,
            placeLinks(report, { name }),
          ),
        );
      const row = element(
        "tr",
        { className: uses.some(({ name }) => state.metric === `line:${name}`) ? "current" : "" },
        element("td", {}, ownMapLink(report, "line", own?.name ?? "", String(number))),
        ...cells,
        element(
          "td",
          {},
          element("pre", {}, file.text[number - 1] ?? line?.code ?? ""),
          ...callers,
        ),
      );
      row.classList.toggle("marked", number === marked);
      // Do not scroll to the most expensive line if that would hide the note on missing source.
      const mayScroll = file.text.length > 0 || !file.remark;
      if (mayScroll && line && most > 0 && line.seconds + line.inlined_seconds === most)
        row.dataset.first = "";
      return row;
    });
  const heads = [
    "Line",
    report.time_name === "time" ? "Time" : "Memory\ntime",
    "Inlined",
    "Lanes",
    "L1 hit",
    "L2 hit",
    "",
  ].map((title) => element("th", { scope: "col" }, title));
  const head = element("thead", {}, element("tr", {}, ...heads));
  return element("table", { className: "source" }, head, element("tbody", {}, ...rows));
}

/** @param {Profile} report */
export function sourceTab(report) {
  const { files, cost } = report;
  const file = files.find(({ name }) => name === state.file) ?? files[0];
  const options = files.map(({ path, name, seconds }) =>
    element(
      "option",
      { selected: path === file.path, title: path },
      name + (cost ? `: ${percent(percentage(seconds, cost.seconds))}` : ""),
    ),
  );
  const select = element("select", { ariaLabel: "File" }, ...options);
  select.onchange = () => update({ file: files[select.selectedIndex].name, line: 0 });
  const help =
    file.text.length > 0
      ? ` The ${report.time_name} is modelled. Inlined is that of the lines that were inlined here.`
      : " The page has no text of this file." +
        (file.remark ? "" : " dvrprof view --sources puts it in.");
  const caveat = file.remark
    ? [element("p", { className: "caveat" }, `${file.name}: ${file.remark}.`)]
    : [];
  return [
    element("div", { className: "pinned" }, select, remark(help)),
    ...caveat,
    sourceTable(report, file),
  ];
}
