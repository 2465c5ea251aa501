/** The canvas's answers to a view's requests: to show a firing, and to bring nodes into sight. */

import { goTo } from "../store/document";
import { flatNames, lastValid } from "../store/model";
import { add, addOutline, lineOf } from "./draw";
import { coordinates, roundedPath } from "./geometry";
import type { Surface } from "./surface";

const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)");

/** The ids of the nodes of the shown page that have these flat names, or else of the instances that hold them. */
function drawnAs(names: readonly string[]): { nodes: string[]; instances: string[] } {
  const wanted = new Set(names);
  const { here, within } = flatNames.peek();
  const holds = (inner: string[]): boolean => inner.some((name) => wanted.has(name));
  return {
    nodes: [...here].flatMap(([id, name]) => (wanted.has(name) ? id : [])),
    instances: [...within].flatMap(([id, { places, transitions }]) => (holds(places) || holds(transitions) ? id : [])),
  };
}

export function showFiring(surface: Surface, name: string, duration: number): void {
  if (prefersStillness.matches) return;
  const { nodes, instances } = drawnAs([name]);
  const layer = surface.layer("firing");
  for (const figure of surface.figures.values()) {
    if (figure.type !== "arc") {
      if (figure.type === "place" || (!nodes.includes(figure.id) && !instances.includes(figure.id))) continue;
      const flash = addOutline(layer, figure, "flash", 3);
      flash.setAttribute("transform", `translate(${coordinates(figure)})`);
      flash.animate({ opacity: [0, 0.55, 0] }, duration);
    } else if (figure.kind === "input" || figure.kind === "output") {
      if (!nodes.includes((figure.kind === "input" ? figure.target : figure.source).id)) continue;
      const token = add(layer, "circle", { class: "moving-token", r: 5 });
      token.style.offsetPath = `path("${roundedPath(lineOf(figure), figure.bow ? Infinity : undefined)}")`;
      const timing = { duration: duration / 2, delay: figure.kind === "output" ? duration / 2 : 0 };
      token.animate({ offsetDistance: ["0%", "100%"], opacity: [1, 1] }, timing);
    }
  }
  setTimeout(() => layer.remove(), duration);
}

/** Opens the page of the first node unless one is on this page, and gives the ids to bring into sight. */
export function openPageOf(names: readonly string[]): string[] {
  if (!drawnAs(names).nodes.length) {
    const { places = [], transitions = [] } = lastValid.peek() ?? {};
    const site = [...places, ...transitions].find(({ name }) => name === names[0])?.sites[0];
    if (site) goTo({ instances: site.path });
  }
  const { nodes, instances } = drawnAs(names);
  return [...nodes, ...instances];
}
