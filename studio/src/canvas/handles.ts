/** The handles around the node under the pointer, and those on a selected arc. */

import { openPage, selection } from "../store/document";
import { overlay } from "../store/overlay";
import { add, lineOf } from "./draw";
import type { Figure } from "./figures";
import { coordinates, times, type Point } from "./geometry";
import { tool } from "./state";
import type { Surface } from "./surface";

export type Handle =
  { kind: "next"; way: Point } | { kind: "bend"; index: number } | { kind: "end"; end: "source" | "target" };

const WAYS = { right: { x: 1, y: 0 }, down: { x: 0, y: 1 }, left: { x: -1, y: 0 }, up: { x: 0, y: -1 } };

export class Handles {
  private readonly meanings = new WeakMap<EventTarget, Handle>();
  /** They lie within their figure's group, so that the pointer stays on the figure as it reaches them. */
  private readonly shown = new Map<"node" | "arc", { figure: Figure; group: SVGElement }>();

  constructor(private readonly surface: Surface) {}

  at({ target }: MouseEvent): Handle | undefined {
    return this.meanings.get((target as Element).parentNode ?? document);
  }

  /** The pointer is now over this figure. */
  offer(figure: Figure | undefined): void {
    const isIdle = openPage.peek() && tool.peek() === "select" && !overlay.peek()?.onNodeClick;
    this.show("node", isIdle && (figure?.type === "place" || figure?.type === "transition") ? figure : undefined);
  }

  refresh(): void {
    const [only, ...others] = selection.peek();
    const figure = only !== undefined && !others.length && openPage.peek() ? this.surface.figures.get(only) : undefined;
    this.show("arc", figure?.type === "arc" && figure.kind !== "link" ? figure : undefined);
    this.offer(this.surface.figures.get(this.shown.get("node")?.figure.id ?? ""));
  }

  private show(slot: "node" | "arc", figure: Figure | undefined): void {
    if (this.shown.get(slot)?.figure === figure) return;
    this.shown.get(slot)?.group.remove();
    this.shown.delete(slot);
    const graphics = figure && this.surface.graphics(figure.id);
    if (!graphics) return;
    const group = add(graphics, "g", { class: "handles" });
    this.shown.set(slot, { figure, group });

    const addHandle = (meaning: Handle, at: Point, classes: string): SVGElement => {
      const handle = add(group, "g", { class: `handle ${classes}`, transform: `translate(${coordinates(at)})` });
      add(handle, "circle", { class: "reach", r: meaning.kind === "next" ? 13 : 8 });
      add(handle, "circle", { class: "dot", r: meaning.kind === "next" ? 6 : 4 });
      this.meanings.set(handle, meaning);
      return handle;
    };
    if (figure.type === "arc") {
      const line = lineOf(figure);
      addHandle({ kind: "end", end: "source" }, line[0]!, "end");
      addHandle({ kind: "end", end: "target" }, line.at(-1)!, "end");
      figure.bends?.forEach((bend, index) => addHandle({ kind: "bend", index }, bend, "bend"));
      return;
    }

    for (const [name, way] of Object.entries(WAYS)) {
      if (name === "down" && figure.side === "below") continue;
      const handle = addHandle(
        { kind: "next", way },
        times(way, (way.x ? figure.width : figure.height) / 2 + 11),
        `next ${name}`,
      );
      add(handle, "path", { d: "M-3 0H3M0-3V3" });
    }
  }
}
