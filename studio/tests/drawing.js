/** What a user does in the editor, for the tests. */

import { button } from "./harness.js";
import { named } from "./viewing.js";

export { named };

export const body = (page, name) => named(page, name).locator(".body");
export const arcs = (page, state = "") => page.locator(`.canvas .arc${state}`);
export const field = (page, label) => page.locator(".inspector").getByLabel(label, { exact: true });

export function pin(page, instance, port) {
  return named(page, instance)
    .getAttribute("data-node")
    .then((id) => page.locator(`.canvas .pin[data-node^="${id}/"]`).filter({ hasText: port }).locator(".body"));
}

/** The middle of a locator in the window, or a point of the canvas given as `[x, y]`. */
export async function spot(page, where) {
  const box = await (Array.isArray(where) ? page.locator(".canvas") : where).boundingBox();
  const [x, y] = Array.isArray(where) ? where : [box.width / 2, box.height / 2];
  return [box.x + x, box.y + y];
}

export async function drag(page, from, to) {
  const [start, end] = [await spot(page, from), await spot(page, to)];
  await page.mouse.move(...start);
  await page.mouse.down();
  await page.mouse.move(...end, { steps: 3 });
  await page.mouse.up();
}

/** Drags from a node's handle to another node, or to where the next one is to be. */
export async function link(page, name, to) {
  await body(page, name).hover();
  await drag(page, named(page, name).locator(".handle.right .dot"), typeof to === "string" ? body(page, to) : to);
}

export async function addPlace(page, at) {
  await page.mouse.dblclick(...(await spot(page, at)));
}

export async function menu(page, opener, item) {
  await button(page, opener).click();
  await page.getByRole("menuitem", { name: item, exact: true }).click();
}

export async function saved(page) {
  await page.locator(".file-name", { hasText: /Saved$/ }).waitFor();
}

/** Saves a document that has no file of its own yet. */
export async function saveAs(page, name) {
  await page.keyboard.press("Control+s");
  await page.getByLabel("File name").fill(name);
  await page.keyboard.press("Enter");
  await saved(page);
}

/** Waits until the locator matches so many elements. */
export async function count(locator, expected) {
  if (expected) await locator.nth(expected - 1).waitFor({ state: "attached" });
  await locator.nth(expected).waitFor({ state: "detached" });
}

/** Two places, and a token that goes round them. */
export const RING = "pl ready (1)\ntr start ready -> busy\ntr finish busy -> ready\n";
