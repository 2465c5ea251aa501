/** Draws figures as SVG, which `canvas.css` styles. A node is drawn around the origin. */

import type { ArcFigure, NodeFigure } from "./figures";
import {
  coordinates,
  direction,
  distance,
  middle,
  minus,
  normal,
  plus,
  roundedPath,
  route,
  times,
  type Outline,
  type Point,
} from "./geometry";

const MOST_DOTS = 5;
const LINE = 14;

export function add(
  parent: Element,
  tag: string,
  attributes: Record<string, string | number>,
  text?: string,
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

/** Text that is cut short shows the rest on hover. */
function addText(
  parent: Element,
  text: string | undefined,
  letters: number,
  attributes: Record<string, string | number>,
): void {
  if (!text) return;
  const isLong = text.length > letters;
  const element = add(parent, "text", attributes, isLong ? `${text.slice(0, letters - 1)}…` : text);
  if (isLong) add(element, "title", {}, text);
}

export function addOutline(
  parent: Element,
  { width, height, round }: Outline,
  classes: string,
  margin = 0,
): SVGElement {
  const [x, y] = [width / 2 + margin, height / 2 + margin];
  if (round) return add(parent, "circle", { class: classes, r: x });
  return add(parent, "rect", {
    class: classes,
    x: -x,
    y: -y,
    width: 2 * x,
    height: 2 * y,
    rx: Math.min(8, width / 8) + margin,
  });
}

function addTokens(parent: Element, count: number): void {
  if (count > MOST_DOTS) {
    const text = count < 1e5 ? String(count) : count.toExponential(0).replace("+", "");
    add(parent, "text", { class: text.length > 3 ? "count small" : "count" }, text);
    return;
  }
  const ring = [0, 0, 6, 7, 7.5, 8.5][count]!;
  for (let i = 0; i < count; i++) {
    const angle = 2 * Math.PI * (i / count + (count === 4 ? 1 / 8 : count === 2 ? 0 : -1 / 4));
    add(parent, "circle", {
      class: "token",
      cx: ring * Math.cos(angle),
      cy: ring * Math.sin(angle),
      r: count === 1 ? 5 : 3.8,
    });
  }
}

function addPill(parent: Element, classes: string, text: string, { x, y }: Point): SVGElement {
  const width = Math.max(16, 6.5 * text.length + 9);
  const pill = add(parent, "g", { class: `pill ${classes}`, transform: `translate(${x} ${y})` });
  add(pill, "rect", { x: -8, y: -8, width, height: 16, rx: 8 });
  add(pill, "text", { x: width / 2 - 8 }, text);
  return pill;
}

/** From a node's centre to its name. The note follows on the next line. */
export function labelOffset({ type, side, width, height, note }: NodeFigure): Point {
  const noteHeight = note ? LINE : 0;
  if (type === "instance") return { x: 0, y: 15 - height / 2 };
  if (side === "above") return { x: 0, y: -height / 2 - 13 - noteHeight };
  if (side === "left" || side === "right")
    return { x: (width / 2 + 7) * (side === "left" ? -1 : 1), y: -noteHeight / 2 };
  return { x: 0, y: height / 2 + 13 };
}

export function drawNode(parent: Element, node: NodeFigure): void {
  const [right, bottom] = [node.width / 2, node.height / 2];
  if (node.classes) addOutline(parent, node, "halo", node.type === "pin" ? 3 : 5);
  addOutline(parent, node, node.isImmediate ? "body immediate" : "body");
  if (node.type === "instance") {
    addText(parent, node.label, 28, { class: "label title", ...labelOffset(node) });
    addText(parent, node.note, node.width / 6.5, { class: "note", y: bottom - 14 });
  } else if (node.type === "pin") {
    addText(parent, node.label, 14, {
      class: node.port === "in" ? "note right" : "note left",
      x: node.port === "in" ? 12 : -12,
    });
  } else {
    addTokens(parent, node.tokens ?? 0);
    const { x, y } = labelOffset(node);
    const side = node.side ?? "below";
    addText(parent, node.label, 32, { class: `label ${side}`, x, y });
    addText(parent, node.note, 36, { class: `note ${side}`, x, y: y + LINE });
    addText(parent, node.values, 40, { class: "values", y: side === "above" ? y - LINE : -bottom - 12 });
  }
  if (node.badge) addPill(parent, "badge-pill", node.badge, { x: right + 2, y: -bottom });
  if (node.problem) add(addPill(parent, "problem-pill", "!", { x: -right, y: -bottom }), "title", {}, node.problem);
}

export function lineOf({ source, target, bends, bow }: ArcFigure): Point[] {
  const apex = bow ? [plus(middle(source, target), times(normal(direction(source, target)), bow))] : [];
  return route(source, bends?.length ? bends : apex, target);
}

function arrowhead(tip: Point, way: Point): string {
  const [base, side] = [minus(tip, times(way, 9)), times(normal(way), 3.8)];
  return `M${coordinates(tip)}L${coordinates(plus(base, side))}L${coordinates(minus(base, side))}Z`;
}

export function drawArc(parent: Element, arc: ArcFigure): void {
  const line = lineOf(arc);
  const tip = line.at(-1)!;
  const way = direction(line.at(-2)!, tip);
  const back = (length: number): Point => minus(tip, times(way, length));
  const isPlain = arc.kind === "read" || arc.kind === "link";
  const d = roundedPath(line.with(-1, back(isPlain ? 0 : 9)), arc.bow ? Infinity : undefined);
  add(parent, "path", { class: "reach", d });
  add(parent, "path", { class: "line", d });
  if (arc.kind === "inhibitor") add(parent, "circle", { class: "ring", cx: back(5).x, cy: back(5).y, r: 4.2 });
  else if (!isPlain)
    add(parent, "path", {
      class: "head",
      d: arrowhead(back(0.7), way) + (arc.kind === "reset" ? arrowhead(back(8), way) : ""),
    });

  if (!arc.label) return;
  const segments = line.slice(1).map((to, i) => [line[i]!, to] as const);
  const [from, to] = segments.reduce((a, b) => (distance(...a) >= distance(...b) ? a : b));
  const at = arc.bow ? line[1]! : plus(middle(from, to), times(normal(direction(from, to)), 10));
  addText(parent, arc.label, 28, { class: "weight", x: at.x, y: at.y });
}
