// The toolbar above the maps. Each control sets one field of the state, and updates when it
// changes.
import { page } from "./data.js";
import { byId, element } from "./dom.js";
import { fitRange, showPeak } from "./maps.js";
import { savePng } from "./snapshot.js";
import { canShowImage, currentMetric, onChange, state, update, wholeView } from "./state.js";

/** @typedef {keyof import("./state.js").State} Key */

/** What sets each control from the state. @type {Parameters<typeof onChange>[0][]} */
let followers = [];
onChange((changed) => followers.forEach((follow) => follow(changed)));

/** @param {string} title @param {HTMLElement} control */
const labelled = (title, control) =>
  element("label", {}, title, Object.assign(control, { ariaLabel: title }));

/** @param {string} title @param {Key} key @param {[string | number, string][]} choices Values and their texts. */
function choice(title, key, choices, enabled = () => true) {
  const select = element(
    "select",
    {},
    ...choices.map(([value, text]) => element("option", { value: String(value) }, text)),
  );
  select.onchange = () => update({ [key]: choices[select.selectedIndex][0] });
  followers.push(() => {
    select.selectedIndex = choices.findIndex(([value]) => value === state[key]);
    select.disabled = !enabled();
  });
  return labelled(title, select);
}

/** @param {string} title @param {Key} key @param {Partial<HTMLInputElement>} properties */
function field(title, key, properties) {
  const input = element("input", properties);
  const isSwitch = input.type === "checkbox";
  input.addEventListener(input.type === "range" ? "input" : "change", () =>
    update({ [key]: isSwitch ? input.checked : input.valueAsNumber }),
  );
  followers.push((changed) => {
    if (!changed(key)) return;
    if (isSwitch) input.checked = Boolean(state[key]);
    else input.valueAsNumber = Number(state[key]);
  });
  return labelled(title, input);
}

/** @param {string} title @param {() => void} onclick */
const action = (title, onclick) => element("button", { type: "button", onclick }, title);

let builtFor = "";

/** Builds the controls, unless they already have the page's choices. */
export function showControls() {
  const choices = JSON.stringify([
    page.metrics.map(({ title }) => title),
    page.allocations,
    page.reports.map(({ caption, image }) => [page.reports.length > 1 && caption, image !== null]),
  ]);
  if (choices === builtFor) return;
  builtFor = choices;
  followers = [];
  /** @type {[number, string][]} */
  const reports = page.reports.map(({ caption }, index) => [index, caption]);
  /** @type {[string, string][]} */
  const allocations = page.allocations.map((name) => [`:${name}`, name]);
  const end = { type: "number", step: "any", placeholder: "auto" };
  const controls = [
    choice("Metric", "metric", [
      ...(canShowImage() ? [/** @type {[string, string]} */ (["image", "Rendered frame"])] : []),
      ...page.metrics.map(({ id, title }) => /** @type {[string, string]} */ ([id, title])),
    ]),
    choice(
      "Allocation",
      "allocation",
      [["all", "All together"], ["each", "Each apart"], ...allocations],
      () => currentMetric().of_allocation,
    ),
    reports.length > 1 && choice("Report", "report", reports),
    reports.length > 1 && choice("Difference from", "base", [[-1, "None"], ...reports]),
    page.varying_labels.length > 1 &&
      choice(
        "Columns",
        "across",
        page.varying_labels.map((key) => [key, key]),
      ),
    choice("Colours", "colours", [
      ["uniform", "Uniform"],
      ["afmhot", "afmhot"],
    ]),
    field("Low", "low", end),
    field("High", "high", end),
    action("Fit", fitRange),
    action("Peak", showPeak),
    field("Log", "log", { type: "checkbox" }),
    page.reports.some(({ image }) => image !== null) &&
      field("Image", "overlay", { type: "range", max: "1", step: "0.05" }),
    action("Reset", () =>
      update({ ...wholeView, low: NaN, high: NaN, log: false, region: "", pixel: "" }),
    ),
    action("Save PNG", savePng),
  ];
  byId("controls").replaceChildren(...controls.filter((control) => control !== false));
  byId("controls").onsubmit = (event) => event.preventDefault();
}
