/** What the pointer does on the editor's canvas. A drag shows a preview, and edits the document once, when it ends. */

import { batch, effect } from "@preact/signals";
import type { Page } from "../api";
import { connect, extend, kindAfter, type ArcStyle, type Connected, type End } from "../edits/connect";
import { addNode, freshId, move, update, type NodeKind } from "../edits/nodes";
import { enterInstance } from "../edits/actions";
import { editPage, openPage, selection } from "../store/document";
import { flatNames } from "../store/model";
import { overlay } from "../store/overlay";
import { add, addOutline, drawArc, lineOf } from "./draw";
import { outlineOf, type ArcFigure, type Figure, type NodeFigure } from "./figures";
import { coordinates, covers, distance, minus, nearestSegment, onGrid, plus, times, type Point } from "./geometry";
import { Handles, type Handle } from "./handles";
import { isSpaceHeld, pointer, preview, renaming, tool } from "./state";
import { FIRST, type Drawn, type Surface } from "./surface";

const SNAP_PIXELS = 7;
const STEP = 110;

interface Drag {
  move?: (point: Point, event: MouseEvent) => void;
  /** Gives the edit, where that is not the preview. */
  drop?: (point: Point, event: MouseEvent) => void;
  /** The button was released where it was pressed. */
  click?: () => void;
}

interface Pointed {
  element: Drawn;
  originalEvent: MouseEvent;
}

function endOf(node: NodeFigure): End {
  const [first = "", port] = node.id.split("/");
  const end = { kind: node.round ? "place" : "transition", x: node.x, y: node.y } as const;
  return node.type === "pin" ? { ...end, id: port ?? "", instance: first } : { ...end, id: node.id };
}

function apply(change: (page: Page) => Connected): void {
  batch(() =>
    editPage((page) => {
      const result = change(page);
      selection.value = [result.made];
      return result.page;
    }),
  );
}

function arcStyle(): ArcStyle {
  const now = tool.peek();
  return now === "read" || now === "inhibitor" || now === "reset" ? now : "ordinary";
}

export class Gestures {
  private readonly sketch: SVGElement;
  private readonly guides: SVGElement;
  private readonly handles: Handles;
  private drag: (Drag & { hasMoved?: boolean }) | null = null;
  readonly stop: () => void;

  constructor(private readonly surface: Surface) {
    this.guides = surface.layer("guides");
    this.sketch = surface.layer("sketch");
    this.handles = new Handles(surface);
    const { events, container } = surface;

    events.on<Pointed>("element.mousedown", FIRST, ({ element, originalEvent }) =>
      this.press(element.figure, originalEvent),
    );
    events.on<Pointed>("element.dblclick", ({ element, originalEvent }) =>
      this.doubleClick(element.figure, originalEvent),
    );
    events.on<Pointed>("element.hover", ({ element }) => this.handles.offer(this.drag ? undefined : element.figure));
    events.on<Pointed & Point>("gesture.move", ({ x, y, originalEvent }) => {
      if (!this.drag) return;
      if (!this.drag.hasMoved) this.handles.offer(undefined);
      this.drag.hasMoved = true;
      container.classList.add("dragging");
      this.clear();
      this.drag.move?.({ x, y }, originalEvent);
    });
    events.on<Pointed & Point>("gesture.end", ({ x, y, originalEvent }) => {
      const page = preview.peek();
      batch(() => {
        preview.value = null;
        if (page) editPage(() => page);
        this.drag?.drop?.({ x, y }, originalEvent);
      });
    });
    // A cancelled gesture is cleaned up too, but does not end.
    let click: Drag["click"];
    events.on("gesture.cleanup", () => {
      click = this.drag?.hasMoved ? undefined : this.drag?.click;
      this.drag = preview.value = null;
      container.classList.remove("dragging");
      this.clear();
    });
    events.on("gesture.ended", () => click?.());
    events.on("lasso.ended", () => {
      selection.value = (surface.diagram.get("selection").get() as Drawn[]).flatMap(({ figure }) => figure?.id ?? []);
    });

    container.addEventListener("mousemove", (event) => void (this.drag ?? (pointer.value = surface.toDiagram(event))));
    container.addEventListener("mouseleave", () => (pointer.value = null));
    this.stop = effect(() => this.showGhost(tool.value, pointer.value));
  }

  /** Follows the figures and the selection, after either has changed. */
  refresh(): void {
    this.handles.refresh();
  }

  private clear(): void {
    this.sketch.replaceChildren();
    this.guides.replaceChildren();
  }

  private startDragging(event: MouseEvent, name: "gesture" | "lasso"): void {
    const options = { keepSelection: true, trapClick: false, threshold: 3, data: { context: {} } };
    this.surface.diagram.get("dragging").init(event, this.surface.toDiagram(event), name, options);
  }

  private begin(event: MouseEvent, drag: Drag): void {
    this.startDragging(event, "gesture");
    this.drag = drag;
  }

  /** Lines a point up with the nearest node on each axis, and shows a guide, or else puts it on the grid. Alt turns it off. */
  private snap(point: Point, others: readonly Point[], event?: MouseEvent): Point {
    if (event?.altKey) return point;
    const snapped = onGrid(point);
    const reach = Math.min(15, SNAP_PIXELS / this.surface.viewport.peek().scale);
    const partners = (["x", "y"] as const).flatMap((axis) => {
      const near = others.filter((other) => Math.abs(other[axis] - point[axis]) <= reach);
      if (!near.length) return [];
      const partner = near.reduce((a, b) => (distance(a, point) <= distance(b, point) ? a : b));
      snapped[axis] = partner[axis];
      return partner;
    });
    for (const partner of partners) add(this.guides, "path", { d: `M${coordinates(partner)}L${coordinates(snapped)}` });
    return snapped;
  }

  /** The node under a point. On an instance, that is its nearest pin. */
  private targetAt(point: Point): NodeFigure | undefined {
    const nodes = this.surface.nodes();
    const hit = nodes.findLast((node) => covers(node, point, 6));
    if (hit?.type !== "instance") return hit;
    const pins = nodes.filter(({ id }) => id.startsWith(`${hit.id}/`));
    return pins.sort((a, b) => distance(a, point) - distance(b, point))[0] ?? hit;
  }

  private sketchNode(node: Parameters<typeof addOutline>[1], classes: string, margin = 0): void {
    addOutline(this.sketch, node, classes, margin).setAttribute("transform", `translate(${coordinates(node)})`);
  }

  private showGhost(kind: string, at: Point | null): void {
    if (this.drag) return;
    this.clear();
    if ((kind !== "place" && kind !== "transition") || !at || !openPage.peek() || this.targetAt(at)) return;
    this.sketchNode(outlineOf(kind, this.snap(at, this.surface.nodes())), "ghost");
  }

  private place(kind: NodeKind, event: MouseEvent): void {
    const [at, made] = [this.snap(this.surface.toDiagram(event), this.surface.nodes(), event), freshId()];
    apply((page) => ({ page: addNode(page, kind, at, made), made }));
    this.clear();
  }

  /** Returns `false` once the press is dealt with; otherwise diagram-js pans. */
  private press(figure: Figure | undefined, event: MouseEvent): false | undefined {
    this.surface.canvas.focus();
    const now = tool.peek();
    if (event.button !== 0 || now === "hand" || isSpaceHeld.peek()) return undefined;
    const handle = this.handles.at(event);
    const canEdit = openPage.peek() !== null;
    const isNode = figure && figure.type !== "arc" && figure.type !== "instance";

    if (handle && figure) this.pressHandle(figure, handle, event);
    else if (canEdit && isNode && (now !== "select" || figure.type === "pin")) {
      this.drawLine(figure, event, { click: () => (selection.value = [figure.id.split("/")[0]!]) });
    } else if (canEdit && !figure && (now === "place" || now === "transition")) this.place(now, event);
    else if (figure) this.pressFigure(figure, event);
    else if (!canEdit && !event.shiftKey) {
      selection.value = [];
      return undefined;
    } else {
      if (!event.shiftKey) selection.value = [];
      this.startDragging(event, "lasso");
    }
    return false;
  }

  private pressFigure(figure: Figure, event: MouseEvent): void {
    const { id } = figure;
    const before = selection.peek();
    if (event.shiftKey || event.ctrlKey || event.metaKey) {
      selection.value = before.includes(id) ? before.filter((other) => other !== id) : [...before, id];
      return;
    }
    const [name, onNodeClick] = [flatNames.peek().here.get(id), overlay.peek()?.onNodeClick];
    const ids = before.includes(id) ? before : [id];
    const isForView = onNodeClick && name !== undefined;
    if (!isForView) selection.value = ids;
    const click = (): void =>
      isForView ? onNodeClick(name, { x: event.clientX, y: event.clientY }) : void (selection.value = [id]);

    const page = openPage.peek();
    const start = this.surface.toDiagram(event);
    if (!page || (figure.type === "arc" && figure.kind === "link")) this.begin(event, { click });
    else if (figure.type === "arc") {
      const index = figure.bends?.length ? nearestSegment(lineOf(figure), start) : 0;
      this.begin(event, { click, move: this.bending(page, figure, index, 0) });
    } else {
      const moving = new Set(ids);
      const others = this.surface.nodes().filter((node) => !moving.has(node.id.split("/")[0]!));
      const shift: Drag["move"] = (point, event) => {
        const to = this.snap(plus(figure, minus(point, start)), others, event);
        preview.value = move(page, ids, minus(to, figure));
      };
      this.begin(event, { click, move: shift });
    }
  }

  /** Puts a bend at `index`, in place of `replaced` others. One that hardly bends the arc is left out. */
  private bending(page: Page, arc: ArcFigure, index: number, replaced: number): Drag["move"] {
    const rest = (arc.bends ?? []).toSpliced(index, replaced);
    const [before, after] = [rest[index - 1] ?? arc.source, rest[index] ?? arc.target];
    return (point, event) => {
      const bend = this.snap(point, [before, after], event);
      const isStraight = distance(before, bend) + distance(bend, after) - distance(before, after) < 0.5;
      preview.value = update(page, "arcs", [arc.id], () => ({
        bends: isStraight ? rest : rest.toSpliced(index, 0, bend),
      }));
    };
  }

  private pressHandle(figure: Figure, handle: Handle, event: MouseEvent): void {
    const page = openPage.peek();
    if (!page) return;
    if (figure.type !== "arc") {
      if (handle.kind === "next") this.drawLine(figure, event, { click: () => this.addNext(figure, handle.way) });
    } else if (handle.kind === "bend") this.begin(event, { move: this.bending(page, figure, handle.index, 1) });
    else if (handle.kind === "end") this.moveEnd(figure, handle.end, event);
  }

  private addNext(from: NodeFigure, way: Point): void {
    let at = plus(from, times(way, STEP));
    while (this.surface.nodes().some((node) => covers(node, at, 30)))
      at = plus(at, times({ x: Math.abs(way.y), y: Math.abs(way.x) }, 90));
    apply((page) => extend(page, endOf(from), at, arcStyle()));
    this.surface.bringIntoView(selection.peek());
  }

  private drawLine(from: NodeFigure, event: MouseEvent, { click }: Drag): void {
    const [start, style, nodes] = [endOf(from), arcStyle(), this.surface.nodes()];
    const aim = (point: Point, event: MouseEvent): NodeFigure | undefined => {
      const target = this.targetAt(point);
      if (target) return target.id === from.id || target.type === "instance" ? undefined : target;
      return {
        ...outlineOf(kindAfter(start), this.snap(point, nodes, event)),
        type: kindAfter(start),
        id: "",
        label: "",
      };
    };
    this.begin(event, {
      click,
      move: (point, event) => {
        const target = aim(point, event);
        if (!target) return;
        const kind = from.type === "pin" || target.type === "pin" ? "link" : style === "ordinary" ? "input" : style;
        drawArc(this.sketch, { type: "arc", id: "", kind, source: from, target });
        this.sketchNode(target, target.id ? "aim" : "ghost", target.id ? 4 : 0);
      },
      drop: (point, event) => {
        const target = aim(point, event);
        if (target)
          apply((page) =>
            target.id ? connect(page, start, endOf(target), style) : extend(page, start, target, style),
          );
      },
    });
  }

  /** Drags one end of an arc to another node of the same kind. */
  private moveEnd(arc: ArcFigure, end: "source" | "target", event: MouseEvent): void {
    const aim = (point: Point): NodeFigure | undefined => {
      const target = this.targetAt(point);
      return target?.type === arc[end].type ? target : undefined;
    };
    this.begin(event, {
      move: (point) => {
        const target = aim(point);
        drawArc(this.sketch, { ...arc, [end]: target ?? { ...arc[end], ...point, width: 1, height: 1 } });
        if (target) this.sketchNode(target, "aim", 4);
      },
      drop: (point) => {
        const target = aim(point);
        if (target && target !== arc[end])
          editPage((page) => update(page, "arcs", [arc.id], () => ({ [target.type]: target.id })));
      },
    });
  }

  private doubleClick(figure: Figure | undefined, event: MouseEvent): void {
    const handle = this.handles.at(event);
    if (figure?.type === "instance") enterInstance(figure.id);
    else if (!openPage.peek() || tool.peek() !== "select") return;
    else if (!figure) this.place(event.shiftKey ? "transition" : "place", event);
    else if (figure.type === "arc") {
      if (handle?.kind !== "bend") return;
      editPage((page) =>
        update(page, "arcs", [figure.id], ({ bends }) => ({ bends: bends?.toSpliced(handle.index, 1) })),
      );
    } else if (figure.type !== "pin" && !handle && !overlay.peek()?.onNodeClick) renaming.value = figure.id;
  }
}
