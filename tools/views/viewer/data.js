// Reads the reports that the page holds or is served. A pixel map is decompressed when it is first needed.
import { byId } from "./dom.js";

/** @type {PageData} */
export const page = JSON.parse(byId("page-data").textContent ?? "");

/** LRU cache of decompressed maps, oldest first. @type {Map<number, Promise<Counts>>} */
const unpacked = new Map();
const maxMaps = Math.max(16, 2 ** 27 / Math.max(...page.reports.map((r) => r.width * r.height)));

/** Reads the four arrays of a term, as page_maps.hpp describes them. @param {Blob} packed */
async function readArrays(packed) {
  const stream = packed.stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();
  const bytes = new Uint8Array(buffer);
  let at = 0;
  return [false, false, true, false].map((isCounts) => {
    const [width, length] = [bytes[at], new DataView(buffer).getUint32(at + 1, true)];
    const numbers = new [Uint8Array, Uint16Array, Uint32Array, Float64Array][Math.log2(width)](
      length,
    );
    at += 5;
    for (let unit = 1; unit < 256 ** width; unit *= 256)
      for (let i = 0; i < length; ++i) numbers[i] += unit * bytes[at++];
    if (isCounts && width < 8) for (let i = 1; i < length; ++i) numbers[i] += numbers[i - 1];
    return numbers;
  });
}

/** Adds a term's runs to the map. @param {Float64Array} map @param {Counts[]} arrays */
function addTerm(map, [steps, stepRepeats, counts, countRepeats]) {
  const [stepStride, countStride] = [stepRepeats, countRepeats].map(({ length }) =>
    length === 1 ? 0 : 1,
  );
  for (let i = 0, pixel = -1, run = -1, left = 0; i < steps.length; ++i) {
    for (let repeats = stepRepeats[i * stepStride]; repeats > 0; --repeats, --left) {
      while (left === 0) left = countRepeats[++run * countStride];
      map[(pixel += steps[i])] += counts[run];
    }
  }
}

/** Asks the server of `dvrprof run --live`. @param {string} path */
export async function ask(path, method = "GET") {
  const response = await fetch(`/${path}${location.search}`, { method });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {number} term */
async function loadTerm(term) {
  if (page.live) return (await ask(`frames/${page.live}/${term}`)).blob();
  const text = atob(byId(`term-${term}`).firstChild?.nodeValue ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return new Blob([bytes]);
}

/** Shows other reports from now on. @param {PageData} data */
export function replacePage(data) {
  Object.assign(page, data);
  unpacked.clear();
}

/** @param {number[]} terms @param {number} length */
async function unpack(terms, length) {
  const counts = new Float64Array(length);
  for (const packed of await Promise.all(terms.map(loadTerm)))
    addTerm(counts, await readArrays(packed));
  let most = 0;
  for (let i = 0; i < length; ++i) if (counts[i] > most) most = counts[i];
  const Narrow = [Uint8Array, Uint16Array, Uint32Array].find(
    (T) => most < 256 ** T.BYTES_PER_ELEMENT,
  );
  return Narrow ? new Narrow(counts) : counts;
}

/**
 * Loads a map by number; undefined gives zeros. @param {Profile} report @param {number} [number]
 */
export function loadMap(report, number) {
  const length = report.width * report.height;
  // A view of a live frame may still be at work when the next has replaced it.
  if (number === undefined || !page.reports.includes(report))
    return Promise.resolve(new Uint8Array(length));
  const map = unpacked.get(number) ?? unpack(page.sums[number], length);
  unpacked.delete(number);
  unpacked.set(number, map);
  if (unpacked.size > maxMaps) unpacked.delete([...unpacked.keys()][0]);
  return map;
}

/** @param {Profile} report */
export async function loadImage(report) {
  if (report.image === null) return null;
  const colours = await loadMap(report, report.image);
  const picture = new ImageData(report.width, report.height);
  const bytes = new DataView(picture.data.buffer);
  for (let i = 0; i < colours.length; ++i) bytes.setUint32(4 * i, colours[i] * 256 + 255);
  return createImageBitmap(picture);
}
