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
import { figuresOf, type Figure, type Figures, type NodeFigure, type Scene } from "./figures";
import { bounds, centre, coordinates, minus, plus, times, type Box, type Point } from "./geometry";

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
const FIT_MARGIN = 70;
/** Ahead of the listeners of diagram-js. */
export const FIRST = 2000;

function placement(figure: Figure): Partial<Drawn> {
  if (figure.type === "arc") return { figure, waypoints: lineOf(figure) };
  const { x, y, width, height } = figure;
  return { figure, x: x - width / 2, y: y - height / 2, width, height };
}

function classesOf(figure: Figure): string[] {
  const variant = figure.type === "arc" ? figure.kind : figure.port && "port";
  return [figure.type, variant, ...(figure.classes?.split(" ") ?? [])].filter((name): name is string => Boolean(name));
}

export class Surface {
  readonly diagram: Diagram<Services>;
  readonly canvas: Canvas;
  readonly events: EventBus;
  /** The point at the top left corner, and the zoom. */
  readonly viewport = signal<Viewport>({ x: 0, y: 0, scale: 1 });
  figures: Figures = new Map();
  private readonly drawn = new Map<string, Drawn>();
  /** A sheet of its own over the figures. What changes on it does not make the browser paint them all again. */
  private readonly sheet: SVGElement;
  /** The figures that are on the sheet for the time of a drag, each with the mark that it left. */
  private readonly lifted = new Map<Element, Comment>();
  private readonly resizing = new ResizeObserver(() => this.canvas.resized());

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
      container.classList.toggle("far", scale < SCALES.legible);
      container.style.backgroundSize = `${20 * scale}px ${20 * scale}px`;
      container.style.backgroundPosition = `${(10 - x) * scale}px ${(10 - y) * scale}px`;
    });
    container.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.resizing.observe(container);
  }

  destroy(): void {
    this.resizing.disconnect();
    this.diagram.destroy();
  }

  show(scene: Scene, isDragged = false): void {
    if (!isDragged) this.putDown();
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

  private lookAt(point: Point, scale: number): void {
    const { width, height } = this.canvas.getSize();
    this.look({ ...minus(point, times({ x: width, y: height }, 0.5 / scale)), scale });
  }

  private scaleFor(box: Box): number {
    const { width, height } = this.canvas.getSize();
    return Math.max(SCALES.least, Math.min(width / box.width, height / box.height));
  }

  fit(): void {
    const points = [...this.figures.values()].flatMap((figure): readonly Point[] =>
      figure.type === "arc" ? (figure.bends ?? []) : [figure],
    );
    const box = bounds(points, FIT_MARGIN);
    if (points.length) this.lookAt(centre(box), Math.min(1, this.scaleFor(box)));
    else this.look({ x: 0, y: 0, scale: 1 });
  }

  /** Moves only if one of the nodes is out of sight, or too small to be read. */
  bringIntoView(ids: readonly string[]): void {
    const wanted = new Set(ids);
    const nodes = this.nodes().filter(({ id }) => wanted.has(id));
    if (!nodes.length) return;
    const [box, seen, { scale }] = [bounds(nodes, 20), this.visible(), this.viewport.peek()];
    const isSeen =
      box.x >= seen.x &&
      box.y >= seen.y &&
      box.x + box.width <= seen.x + seen.width &&
      box.y + box.height <= seen.y + seen.height;
    if (isSeen && scale >= SCALES.legible) return;
    this.lookAt(centre(box), Math.min(scale < SCALES.legible ? 1 : scale, this.scaleFor(bounds(nodes, FIT_MARGIN))));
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
