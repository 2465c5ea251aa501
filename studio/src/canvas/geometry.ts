/** Plane geometry for the canvas. `y` grows downwards. */

export interface Point {
  x: number;
  y: number;
}

/** A circle or a rectangle around its centre. */
export interface Outline extends Point {
  width: number;
  height: number;
  round: boolean;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export const GRID = 10;

export const plus = (a: Point, b: Point): Point => ({ x: a.x + b.x, y: a.y + b.y });
export const minus = (a: Point, b: Point): Point => ({ x: a.x - b.x, y: a.y - b.y });
export const times = (a: Point, factor: number): Point => ({ x: a.x * factor, y: a.y * factor });
export const middle = (a: Point, b: Point): Point => times(plus(a, b), 0.5);
export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);
export const normal = (a: Point): Point => ({ x: a.y, y: -a.x });
export const onGrid = (a: Point): Point => ({ x: Math.round(a.x / GRID) * GRID, y: Math.round(a.y / GRID) * GRID });

export function direction(from: Point, to: Point): Point {
  const length = distance(from, to);
  return length ? times(minus(to, from), 1 / length) : { x: 1, y: 0 };
}

/** Where a line from the centre towards `point` leaves the outline. */
export function border(outline: Outline, point: Point): Point {
  const way = direction(outline, point);
  const reach = outline.round
    ? outline.width
    : Math.min(outline.width / Math.abs(way.x), outline.height / Math.abs(way.y));
  return plus(outline, times(way, reach / 2));
}

export function covers(outline: Outline, point: Point, margin: number): boolean {
  return (
    Math.abs(point.x - outline.x) <= outline.width / 2 + margin &&
    Math.abs(point.y - outline.y) <= outline.height / 2 + margin
  );
}

/** The line from one outline through the bends to another. */
export function route(source: Outline, bends: readonly Point[], target: Outline): Point[] {
  return [border(source, bends[0] ?? target), ...bends, border(target, bends.at(-1) ?? source)];
}

/** The number of the segment that `point` lengthens least. */
export function nearestSegment(line: readonly Point[], point: Point): number {
  const detours = line
    .slice(1)
    .map((end, i) => distance(line[i]!, point) + distance(point, end) - distance(line[i]!, end));
  return detours.indexOf(Math.min(...detours));
}

/** The smallest box around the points, which may have sizes. */
export function bounds(points: Iterable<Point & Partial<Box>>, margin = 0): Box {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width = 0, height = 0 } of points) {
    left = Math.min(left, x - width / 2);
    right = Math.max(right, x + width / 2);
    top = Math.min(top, y - height / 2);
    bottom = Math.max(bottom, y + height / 2);
  }
  if (left > right) left = top = right = bottom = 0;
  return { x: left - margin, y: top - margin, width: right - left + 2 * margin, height: bottom - top + 2 * margin };
}

export const centre = (box: Box): Point => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

export const coordinates = ({ x, y }: Point): string => `${Math.round(x * 10) / 10} ${Math.round(y * 10) / 10}`;

/** SVG path data for a line with rounded corners. */
export function roundedPath(line: readonly Point[], radius = 24): string {
  const steps = line.map((point, i) => {
    const [before, after] = [line[i - 1], line[i + 1]];
    if (!before || !after) return (before ? "L" : "M") + coordinates(point);
    const towards = (other: Point): string =>
      coordinates(plus(point, times(direction(point, other), Math.min(radius, distance(point, other) / 2))));
    return `L${towards(before)}Q${coordinates(point)} ${towards(after)}`;
  });
  return steps.join("");
}
