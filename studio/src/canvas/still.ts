/** Figures as a plain SVG picture, apart from any canvas. */

import { add, drawArc, drawNode } from "./draw";
import { classesOf, extentOf, type Figures } from "./figures";
import { coordinates } from "./geometry";

const MARGIN = 12;
const SHAPE_STYLE = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap"];
const TEXT_STYLE = ["fill", "font-size", "font-weight", "text-anchor", "dominant-baseline"];

/** Draws into an element of the class `drawing`, which gives the picture its style. */
export function drawStill(parent: Element, figures: Figures): SVGSVGElement {
  const { x, y, width, height } = extentOf(figures, MARGIN);
  const svg = add(parent, "svg", { viewBox: `${x} ${y} ${width} ${height}` }) as SVGSVGElement;
  const [arcs, nodes] = [add(svg, "g", {}), add(svg, "g", {})];
  for (const figure of figures.values()) {
    const attributes = { class: classesOf(figure).join(" ") };
    if (figure.type === "arc") drawArc(add(arcs, "g", attributes), figure);
    else drawNode(add(nodes, "g", { ...attributes, transform: `translate(${coordinates(figure)})` }), figure);
  }
  return svg;
}

/** The text of an SVG file, in the light theme, with the style sheet's values written into it. */
export function svgFile(figures: Figures): string {
  const root = document.documentElement.dataset;
  const theme = root.theme;
  const holder = document.body.appendChild(document.createElement("div"));
  holder.className = "drawing";
  root.theme = "light";

  const svg = drawStill(holder, figures);
  for (const element of svg.querySelectorAll(".reach, .problem-pill")) element.remove();
  const { x, y, width, height } = svg.getBBox();
  const styled = [...svg.querySelectorAll(":not(g, title), .dimmed")].map((element) => {
    const style = getComputedStyle(element);
    const names = element.matches("g") ? ["opacity"] : element.matches("text") ? TEXT_STYLE : SHAPE_STYLE;
    return { element, values: names.map((name) => [name, style.getPropertyValue(name)] as const) };
  });
  holder.remove();
  root.theme = theme;

  for (const { element, values } of styled) for (const [name, value] of values) element.setAttribute(name, value);
  const size = { width: Math.ceil(width + 2 * MARGIN), height: Math.ceil(height + 2 * MARGIN) };
  svg.setAttribute("viewBox", `${coordinates({ x: x - MARGIN, y: y - MARGIN })} ${size.width} ${size.height}`);
  svg.setAttribute("width", String(size.width));
  svg.setAttribute("height", String(size.height));
  svg.setAttribute("font-family", getComputedStyle(document.body).fontFamily);
  return new XMLSerializer().serializeToString(svg);
}
