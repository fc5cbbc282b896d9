// Follows a program under `dvrprof run --live`, and freezes, saves and compares its frames.
import { ask, page, replacePage } from "./data.js";
import { byId, element, remark } from "./dom.js";
import { drawFrameTimes } from "./frame_times.js";
import { hasMap } from "./metrics.js";
import { currentMetric, showsImage } from "./state.js";

/** The saved frames that are shown, at most two. With none, the page follows the program.
 * @type {number[]} */
let chosen = [];
let isSaving = false;
/** Drawing a new frame replaces the page's buttons and lists, which would lose a click. */
let isPointerDown = false;
const isInUse = () =>
  isPointerDown || document.activeElement?.matches("input[type=number], #details select");

async function toggleFreeze() {
  if (chosen.length > 0) {
    chosen = [];
  } else if (!isSaving) {
    const response = await ask(`save/${page.live}`, "POST").catch(() => null);
    isSaving = response !== null;
  }
}

/** @param {LiveStatus} status */
function showSaved({ saved }) {
  const list = byId("saved");
  if (list.querySelectorAll("input").length !== saved.length || !list.firstChild) {
    const rows = saved.map(({ number, name }) => {
      const box = element("input", { type: "checkbox", value: String(number) });
      box.onchange = () => {
        chosen = box.checked
          ? [...chosen.slice(-1), number]
          : chosen.filter((own) => own !== number);
      };
      return element("label", {}, box, name);
    });
    list.replaceChildren(
      remark(
        saved.length > 1 ? "Tick two frames to compare them." : "Saved frames are listed here.",
      ),
      ...rows,
    );
  }
  for (const box of list.querySelectorAll("input"))
    box.checked = chosen.includes(Number(box.value));
}

/** @param {LiveStatus} status */
function showStatus(status) {
  byId("freeze").textContent = chosen.length > 0 ? "Follow the program (F)" : "Freeze and save (F)";
  byId("live-state").textContent =
    status.failure ||
    status.remark ||
    (status.is_saving
      ? "Waiting to profile the program's next frame."
      : `${chosen.length > 0 ? "Frozen" : "Live"}. The program is at frame ${status.latest}.`);
  const canvas = /** @type {HTMLCanvasElement} */ (byId("frame-times"));
  drawFrameTimes(canvas, status);
  showSaved(status);
}

/** What the state must become for the page's new frames. @param {number} before How many it had. */
function changesOfState(before) {
  const [report, later] = page.reports;
  if (later) return { base: 0, report: 1, tab: "changes" };
  const lacksMap = !showsImage() && !hasMap(report, currentMetric(), null);
  // A frame that was only timed has no other map.
  return {
    ...(before > 1 && { tab: "findings" }),
    ...(!report.cost && (lacksMap || !currentMetric().is_time) && { metric: "time" }),
  };
}

/** Takes a new frame only once the last is drawn, so a slow browser just shows fewer.
 * @param {(changes: Partial<import("./state.js").State>) => Promise<void>} redraw */
export async function followProgram(redraw) {
  byId("live").hidden = false;
  byId("freeze").onclick = toggleFreeze;
  addEventListener("pointerdown", () => (isPointerDown = true), true);
  for (const end of ["pointerup", "pointercancel", "blur"])
    addEventListener(end, () => (isPointerDown = false));
  addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, repeat, target }) => {
    if (
      key.toLowerCase() === "f" &&
      !(ctrlKey || metaKey || altKey || repeat) &&
      !(target instanceof HTMLSelectElement)
    )
      toggleFreeze();
  });
  try {
    for (;;) {
      const wasSaving = isSaving;
      /** @type {LiveStatus} */
      const status = await (await ask("status")).json();
      if (wasSaving && !status.is_saving) {
        isSaving = false;
        if (!status.failure) chosen = [status.last_saved];
      }
      showStatus(status);
      const frozen = [...chosen].sort((a, b) => a - b).join();
      if ((frozen || String(status.latest)) === page.live || (!frozen && isInUse())) {
        await new Promise((resolve) => setTimeout(resolve, 30));
        continue;
      }
      const data = await (await ask(`frames/${frozen || "latest"}`)).json();
      if (!frozen && isInUse()) continue;
      const before = page.reports.length;
      replacePage(data);
      await redraw(changesOfState(before));
    }
  } catch {
    byId("live-state").textContent =
      "The program has ended. dvrprof view opens the frames that were saved.";
    for (const control of byId("live").querySelectorAll("button, input"))
      control.toggleAttribute("disabled", true);
  }
}
