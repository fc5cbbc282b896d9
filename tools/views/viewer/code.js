// The table of instructions and shared memory by source line, for a report of `dvrprof run`.
import { remark } from "./dom.js";
import { brief, decimal, percent, percentage } from "./format.js";
import { placeLinks } from "./links.js";
import { makeTable } from "./tables.js";

/** @param {Profile} report */
export function codeTab(report) {
  const { code } = report;
  if (!code) return [];
  /** @type {import("./tables.js").Column<CodeLine>[]} */
  const columns = [
    { title: "PTX instructions", value: (row) => row.instructions, text: brief },
    { title: "SASS, estimated", value: (row) => row.machine_instructions ?? NaN, text: brief },
    {
      title: "Lanes active",
      value: (row) => percentage(row.active_lanes, 32 * row.instructions),
      text: percent,
    },
  ];
  if (code.shared_requests > 0) {
    columns.push(
      { title: "Shared requests", value: (row) => row.shared_requests, text: brief },
      {
        title: "Wavefronts a request",
        value: (row) => row.shared_wavefronts / row.shared_requests,
        text: decimal,
      },
    );
  }
  const name = (/** @type {CodeLine} */ row) => [
    Object.assign(placeLinks(report, row), { title: row.file }),
  ];
  const rows = [...code.lines].sort((a, b) => b.instructions - a.instructions);
  const banks = remark(
    "A request to shared memory takes one wavefront for each 4 bytes that a lane reads. Any more are bank conflicts.",
  );
  return [
    ...(code.shared_requests > 0 ? [banks] : []),
    makeTable({ title: "Line", name, columns, rows }),
  ];
}
