// Reads the reports embedded in the page. A pixel map is decompressed when it is first needed.
import { byId } from "./dom.js";

/** @type {PageData} */
export const page = JSON.parse(byId("page-data").textContent ?? "");

/** LRU cache of decompressed maps, oldest first. @type {Map<number, Promise<Counts>>} */
const unpacked = new Map();
const maxMaps = Math.max(16, 2 ** 27 / Math.max(...page.reports.map((r) => r.width * r.height)));

/** Decodes a map from page.cpp's encode(): base64 of gzip of varint deltas, with the sign in bit 0.
 * @param {string} base64 @param {number} length */
async function unpack(base64, length) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  const counts = new Float64Array(length);
  let most = 0;
  for (let i = 0, at = 0, count = 0; i < length; ++i) {
    let byte = bytes[at++];
    const sign = byte & 1 ? -1 : 1;
    let step = (byte & 127) >> 1;
    for (let unit = 64; byte & 128; unit *= 128) step += ((byte = bytes[at++]) & 127) * unit;
    counts[i] = count += sign * step;
    if (count > most) most = count;
  }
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
  if (number === undefined) return Promise.resolve(new Uint8Array(length));
  const comment = byId(`map-${number}`).firstChild;
  const map = unpacked.get(number) ?? unpack(comment?.nodeValue ?? "", length);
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
