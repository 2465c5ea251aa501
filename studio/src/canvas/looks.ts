/** Brings the overlay and the diagnostics, which speak of the whole model, onto the shown page. */

import { computed } from "@preact/signals";
import { linkId, pinId } from "../edits/nodes";
import { openPage } from "../store/document";
import { diagnostics, flatNames, shownPage } from "../store/model";
import { overlay, type Overlay } from "../store/overlay";
import type { Look } from "./figures";

const DIMMED: Look = { classes: "dimmed" };

function lightOn(names: readonly string[], { enabled, lit, dimOthers }: Overlay, canFire: readonly string[]): Look {
  const light = lit?.get(names.find((name) => lit.has(name)) ?? "");
  const classes = [
    canFire.some((name) => enabled?.has(name)) ? "enabled" : "",
    light ? `lit tone-${light.tone}` : dimOthers ? "dimmed" : "",
  ];
  return { classes: classes.join(" ").trim(), badge: light?.badge };
}

function overlaid(shown: Overlay): Map<string, Look> {
  const looks = new Map<string, Look>();
  const { here, within } = flatNames.value;
  const { marking } = shown;
  const page = shownPage.value;
  for (const { id } of page?.places ?? []) {
    const name = here.get(id);
    if (name === undefined) continue;
    const held = marking && { tokens: marking.get(name)?.count ?? 0, values: marking.get(name)?.text };
    looks.set(id, { ...lightOn([name], shown, []), ...held });
  }
  for (const { id } of page?.transitions ?? []) {
    const name = here.get(id);
    if (name !== undefined) looks.set(id, lightOn([name], shown, [name]));
  }
  for (const [id, { places, transitions }] of within) {
    const tokens = places.reduce((sum, name) => sum + (marking?.get(name)?.count ?? 0), 0);
    looks.set(id, {
      ...lightOn([...places, ...transitions], shown, transitions),
      badge: tokens ? `● ${tokens}` : undefined,
    });
  }
  const isDimmed = (id: string): boolean => looks.get(id)?.classes?.includes("dimmed") ?? false;
  for (const arc of shown.dimOthers ? (page?.arcs ?? []) : []) {
    if (isDimmed(arc.place) || isDimmed(arc.transition)) looks.set(arc.id, DIMMED);
  }
  for (const { id, connections } of shown.dimOthers ? (page?.instances ?? []) : []) {
    for (const [port, node] of Object.entries(connections)) {
      if (isDimmed(id)) looks.set(pinId(id, port), DIMMED);
      if (isDimmed(id) || isDimmed(node)) looks.set(linkId(id, port), DIMMED);
    }
  }
  return looks;
}

export const looks = computed<ReadonlyMap<string, Look>>(() => {
  const found = overlay.value ? overlaid(overlay.value) : new Map<string, Look>();
  for (const { page, node, message, severity } of diagnostics.value) {
    if (node === undefined || page !== openPage.value?.id) continue;
    const { classes = "", problem, ...rest } = found.get(node) ?? {};
    found.set(node, {
      ...rest,
      classes: `${classes} has-${severity}`,
      problem: problem ? `${problem}\n${message}` : message,
    });
  }
  return found;
});
