// The Addresses tab: how often each address range of a buffer is read, fetched, or never read.
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { brief, decimal, grouped, percent, percentage, sum } from "./format.js";
import { Scale } from "./scale.js";
import { ofAllocations } from "./traffic.js";

/** A row of colours, stretched to its element's size.
 * @param {Float64Array} values @param {number} most @param {Rgb[]} colours @param {string} ariaLabel */
function strip(values, most, colours, ariaLabel) {
  const canvas = element("canvas", { width: values.length, height: 1, role: "img", ariaLabel });
  const picture = new ImageData(values.length, 1);
  new Scale(0, most, false, colours, brief).paint(values, picture);
  canvas.getContext("2d")?.putImageData(picture, 0, 0);
  return canvas;
}

/** From black to the grey of no data, so that what is never read is grey in every strip. */
const greys = Array.from(
  { length: 256 },
  (_, i) => /** @type {Rgb} */ (page.no_data.map((full) => Math.round((full * i) / 255))),
);

/** @param {Allocation} allocation */
function addressStrips({ name, bytes, addresses, unread_is_unknown }) {
  const { bin_bytes, read_bytes } = addresses;
  const sizeOf = (/** @type {number} */ bin) => Math.min(bin_bytes, bytes - bin * bin_bytes);
  const perSector = (/** @type {number[]} */ counts) =>
    counts.map((count, bin) => (read_bytes[bin] ? count / Math.ceil(read_bytes[bin] / 32) : NaN));
  const strips = /** @type {[string, number[], string][]} */ ([
    ["Reads", perSector(addresses.sectors), "×"],
    ["From L2", perSector(addresses.l1_misses), "×"],
    ["From DRAM", perSector(addresses.dram_sectors), "×"],
    ...(unread_is_unknown
      ? []
      : [["Never read", read_bytes.map((read, bin) => 100 - percentage(read, sizeOf(bin))), "%"]]),
  ]).map(([title, values, unit]) => {
    const most = unit === "%" ? 100 : Math.max(4, ...values.filter((value) => value > 0));
    const colours = unit === "%" ? greys : page.colours.uniform;
    const canvas = strip(Float64Array.from(values), most, colours, `${name}: ${title}`);
    canvas.onpointermove = ({ offsetX }) => {
      const bin = Math.min(
        values.length - 1,
        Math.floor((offsetX / canvas.clientWidth) * values.length),
      );
      const value = Number.isNaN(values[bin]) ? "no recorded load" : decimal(values[bin]) + unit;
      canvas.title = `${grouped(sizeOf(bin))} bytes from ${grouped(bin * bin_bytes)}: ${value}`;
    };
    return [
      element("small", {}, title),
      canvas,
      element("small", {}, `0 to ${brief(most)}${unit}`),
    ];
  });
  const axis = [0, 1, 2, 3, 4].map((quarter) =>
    element("small", {}, brief((bytes * quarter) / 4) + (quarter === 4 ? " bytes" : "")),
  );
  const unread = unread_is_unknown
    ? `; how much is unused is unknown, since ${unread_is_unknown}`
    : `, ${percent(100 - percentage(sum(read_bytes), bytes))} never read`;
  return element(
    "article",
    {},
    element("h3", {}, ...ofAllocations.name({ name }), ` ${brief(bytes)} bytes${unread}`),
    element(
      "div",
      { className: "strips" },
      ...strips.flat(),
      element("div", { className: "axis" }, ...axis),
    ),
  );
}

/** @param {Profile} report */
export const addressedParts = ({ allocations }) =>
  allocations.filter(
    ({ addresses, stores, totals }) =>
      addresses.sectors.length > 0 && (totals.sectors > 0 || stores.sectors === 0),
  );

/** @param {Profile} report */
export function addressesTab(report) {
  const seconds = (/** @type {Allocation} */ { name }) =>
    report.cost?.buffers.find((part) => part.name === name)?.seconds ?? 0;
  const key = strip(Float64Array.from(greys.keys()), 255, page.colours.uniform, "The key");
  key.className = "key";
  return [
    element("p", { className: "quiet" }, "0 ", key, " the number at a strip's right"),
    remark(
      "Each strip runs from a buffer's first byte to its last. The first three show how often a sector that was used is read, and fetched, by the recorded loads. Grey has none.",
    ),
    ...addressedParts(report)
      .sort((a, b) => seconds(b) - seconds(a))
      .map(addressStrips),
  ];
}
