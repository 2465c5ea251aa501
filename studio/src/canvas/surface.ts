/** A diagram-js canvas that shows a scene. It redraws only the figures that changed, and holds no model of its own. */

import Diagram from "diagram-js";
import type Canvas from "diagram-js/lib/core/Canvas";
import type EventBus from "diagram-js/lib/core/EventBus";
import type GraphicsFactory from "diagram-js/lib/core/GraphicsFactory";
import autoScroll from "diagram-js/lib/features/auto-scroll";
import dragging from "diagram-js/lib/features/dragging";
import type Dragging from "diagram-js/lib/features/dragging/Dragging";
import lassoTool from "diagram-js/lib/features/lasso-tool";
import type LassoTool from "diagram-js/lib/features/lasso-tool/LassoTool";
import type Selection from "diagram-js/lib/features/selection/Selection";
import moveCanvas from "diagram-js/lib/navigation/movecanvas";
import { signal } from "@preact/signals";
import { add, drawArc, drawNode, lineOf } from "./draw";
import { classesOf, extentOf, figuresOf, type Figure, type Figures, type NodeFigure, type Scene } from "./figures";
import { bounds, centre, coordinates, distance, minus, plus, times, type Box, type Point } from "./geometry";

/** What diagram-js holds for a figure. */
export interface Drawn extends Box {
  id: string;
  figure?: Figure;
  waypoints?: Point[];
}

interface Services {
  canvas: Canvas;
  eventBus: EventBus;
  graphicsFactory: GraphicsFactory;
  selection: Selection;
  dragging: Dragging;
  lassoTool: LassoTool;
}

export interface Viewport extends Point {
  scale: number;
}

const SCALES = { least: 0.02, most: 4, legible: 0.35 };
const DOT_PITCH = 20;
const FIT_MARGIN = 50;

/** With more figures, text that is too small to read is left out. */
const MANY_FIGURES = 400;
/** Ahead of the listeners of diagram-js. */
export const FIRST = 2000;

function placement(figure: Figure): Partial<Drawn> {
  if (figure.type === "arc") return { figure, waypoints: lineOf(figure) };
  const { x, y, width, height } = figure;
  return { figure, x: x - width / 2, y: y - height / 2, width, height };
}

export class Surface {
  readonly diagram: Diagram<Services>;
  readonly canvas: Canvas;
  readonly events: EventBus;
  /** The point at the top left corner, and the zoom. */
  readonly viewport = signal<Viewport>({ x: 0, y: 0, scale: 1 });
  figures: Figures = new Map();
  /** The pixels at the bottom that tools cover. */
  covered = 0;
  private readonly drawn = new Map<string, Drawn>();
  /** A sheet of its own over the figures. What changes on it does not make the browser paint them all again. */
  private readonly sheet: SVGElement;
  /** The figures that are on the sheet for the time of a drag, each with the mark that it left. */
  private readonly lifted = new Map<Element, Comment>();
  /** Until the view or a node is moved, it is fitted again when the canvas changes its size. */
  private isFitted = false;
  private readonly resizing = new ResizeObserver(() => {
    this.canvas.resized();
    if (this.isFitted) this.fit();
  });

  constructor(readonly container: HTMLElement) {
    const ownSelectionRules = { selectionBehavior: ["value", null] as ["value", null] };
    this.diagram = new Diagram<Services>({
      canvas: { container },
      modules: [lassoTool, autoScroll, moveCanvas, dragging, ownSelectionRules],
    });
    this.canvas = this.diagram.get("canvas");
    this.events = this.diagram.get("eventBus");
    this.canvas.getRootElement();
    this.sheet = add(add(container, "svg", { class: "sheet" }), "g", {});

    this.events.on<{ gfx: SVGElement; element: Drawn }>(
      ["render.shape", "render.connection"],
      FIRST,
      ({ gfx, element }) => {
        const figure = element.figure!;
        if (figure.type === "arc") drawArc(gfx, figure);
        else drawNode(gfx, figure);
        return gfx;
      },
    );
    // The drawn shapes take the pointer themselves, which saves an element for each.
    this.events.on("interactionEvents.createHit", FIRST, () => false);
    this.events.on("canvas.viewbox.changed", () => {
      // The event's own numbers are rounded, and the sheet must lie exactly over the figures.
      const { a: scale, e, f } = container.querySelector<SVGGElement>(".viewport")!.transform.baseVal[0]!.matrix;
      const [x, y] = [-e / scale, -f / scale];
      this.viewport.value = { x, y, scale };
      this.sheet.setAttribute("transform", `scale(${scale}) translate(${-x} ${-y})`);
      this.isFitted = false;
      container.classList.toggle("far", scale < SCALES.legible / (this.figures.size > MANY_FIGURES ? 1 : 2));
      const pitch = DOT_PITCH * 2 ** Math.max(0, Math.ceil(Math.log2(0.7 / scale)));
      container.style.backgroundSize = `${pitch * scale}px ${pitch * scale}px`;
      container.style.backgroundPosition = `${(pitch / 2 - x) * scale}px ${(pitch / 2 - y) * scale}px`;
    });
    container.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.resizing.observe(container);
  }

  destroy(): void {
    this.resizing.disconnect();
    this.diagram.destroy();
  }

  show(scene: Scene, isDragged = false): void {
    if (isDragged) this.isFitted = false;
    else this.putDown();
    this.figures = figuresOf(scene, this.figures);
    for (const [id, element] of this.drawn) {
      if (this.figures.get(id)?.type === element.figure?.type) continue;
      if (element.waypoints) this.canvas.removeConnection(element.id);
      else this.canvas.removeShape(element.id);
      this.drawn.delete(id);
    }
    for (const figure of this.figures.values()) {
      const element = this.drawn.get(figure.id);
      if (element?.figure === figure) continue;
      this.draw(figure, element);
      if (isDragged) this.lift(this.graphics(figure.id)!.parentElement!);
    }
  }

  private lift(group: Element): void {
    if (this.lifted.has(group)) return;
    const mark = document.createComment("");
    group.replaceWith(mark);
    this.lifted.set(group, mark);
    this.sheet.append(group);
  }

  private putDown(): void {
    for (const [group, mark] of this.lifted) mark.replaceWith(...(group.isConnected ? [group] : []));
    this.lifted.clear();
  }

  private draw(figure: Figure, old: Drawn | undefined): void {
    const outdated = old?.figure ? classesOf(old.figure) : [];
    // The prefix keeps ids such as `constructor` out of the plain object in which diagram-js registers elements.
    const element = Object.assign(old ?? ({ id: `#${figure.id}` } as Drawn), placement(figure));
    if (!old) {
      this.drawn.set(figure.id, element);
      if (element.waypoints) this.canvas.addConnection(element as Required<Drawn>, undefined, 0);
      else this.canvas.addShape(element);
    }
    const graphics = this.canvas.getGraphics(element.id);
    if (old) this.diagram.get("graphicsFactory").update(element.waypoints ? "connection" : "shape", element, graphics);
    graphics.classList.remove(...outdated);
    graphics.classList.add(...classesOf(figure));
    graphics.setAttribute(figure.type === "arc" ? "data-arc" : "data-node", figure.id);
    if (figure.type !== "arc") graphics.setAttribute("transform", `translate(${coordinates(figure)})`);
    if (figure.type === "place") graphics.setAttribute("data-tokens", String(figure.tokens));
  }

  graphics(id: string): SVGElement | undefined {
    const element = this.drawn.get(id);
    return element && this.canvas.getGraphics(element.id);
  }

  /** A new group above the figures. */
  layer(name: string): SVGElement {
    return add(this.sheet, "g", { class: name });
  }

  nodes(): NodeFigure[] {
    return [...this.figures.values()].filter((figure) => figure.type !== "arc");
  }

  showSelected(ids: readonly string[]): void {
    this.diagram.get("selection").select(ids.flatMap((id) => this.drawn.get(id) ?? []));
  }

  toDiagram({ clientX, clientY }: MouseEvent): Point {
    const viewport = this.viewport.peek();
    return plus(
      viewport,
      times(minus({ x: clientX, y: clientY }, this.container.getBoundingClientRect()), 1 / viewport.scale),
    );
  }

  visible(): Box {
    const { x, y, scale } = this.viewport.peek();
    return { x, y, width: this.container.clientWidth / scale, height: this.container.clientHeight / scale };
  }

  look({ x, y, scale }: Viewport): void {
    const { width, height } = this.canvas.getSize();
    if (width && height) this.canvas.viewbox({ x, y, width: width / scale, height: height / scale });
  }

  /** The size of the view in pixels, less what the tools cover. */
  private room(): Point {
    const { width, height } = this.canvas.getSize();
    return { x: width, y: height - this.covered };
  }

  private lookAt(box: Box, greatestScale: number): void {
    const room = this.room();
    const scale = Math.max(SCALES.least, Math.min(greatestScale, room.x / box.width, room.y / box.height));
    this.look({ ...minus(centre(box), times(room, 0.5 / scale)), scale });
  }

  fit(): void {
    if (this.figures.size) this.lookAt(extentOf(this.figures, FIT_MARGIN), 1);
    else this.look({ x: 0, y: 0, scale: 1 });
    this.isFitted = this.figures.size > 0;
  }

  /** Moves as little as it must for the nodes to be in sight, and large enough to be read. */
  bringIntoView(ids: readonly string[]): void {
    const wanted = new Set(ids);
    const nodes = this.nodes().filter(({ id }) => wanted.has(id));
    if (!nodes.length) return;
    const [box, { x, y, scale }] = [bounds(nodes, FIT_MARGIN / 2), this.viewport.peek()];
    const room = times(this.room(), 1 / scale);
    const to = {
      x: Math.min(box.x, Math.max(x, box.x + box.width - room.x)),
      y: Math.min(box.y, Math.max(y, box.y + box.height - room.y)),
    };
    const way = distance(to, { x, y });
    if (scale < SCALES.legible) this.lookAt(box, 1);
    else if (box.width > room.x || box.height > room.y || way > room.y / 2) this.lookAt(box, scale);
    else if (way) this.look({ ...to, scale });
  }

  zoomBy(factor: number, fixed: Point = centre(this.visible())): void {
    const old = this.viewport.peek();
    const scale = Math.min(SCALES.most, Math.max(SCALES.least, old.scale * factor));
    this.look({ ...plus(fixed, times(minus(old, fixed), old.scale / scale)), scale });
  }

  /** The wheel pans. With Ctrl, which is also how browsers report a pinch, it zooms. */
  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    const { x, y } = times({ x: event.deltaX, y: event.deltaY }, event.deltaMode ? -16 : -1);
    if (event.ctrlKey || event.metaKey)
      this.zoomBy(Math.exp(Math.max(-25, Math.min(25, y)) / 100), this.toDiagram(event));
    else this.canvas.scroll(event.shiftKey && !x ? { dx: y, dy: 0 } : { dx: x, dy: y });
  }
}
