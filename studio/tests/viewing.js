/** What the tests of the views share. */

import fs from "node:fs";
import path from "node:path";
import { button, tab } from "./harness.js";

/** The options of a test that opens this text as a file. */
export const opening = (name, content) => ({ files: { [name]: content }, args: [name] });

export const example = (name) => opening(name, fs.readFileSync(path.join(import.meta.dirname, "../../examples", name)));

/** A node of the drawn net by its name; `state` narrows it down, as in `.enabled`. */
export function named(page, name, state = "") {
  const label = page.locator(".label").and(page.getByText(name, { exact: true }));
  return page.locator(`.canvas [data-node]${state}`).filter({ has: label });
}

export const holds = (page, place, tokens) => named(page, place, `[data-tokens="${tokens}"]`).waitFor();

/** Clicks a transition on the net, once it is lit as enabled. */
export const fire = (page, name) => named(page, name, ".enabled").locator(".body").click();

export const sees = (scope, text) => scope.getByText(text).first().waitFor();
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const verdict = (page, property) => page.getByRole("article", { name: property, exact: true });
export const editor = (page, name) => page.getByRole("textbox", { name, exact: true });
export const atStep = (page, text) => page.locator(".transport").getByText(text, { exact: true }).waitFor();

export async function openGame(page) {
  await tab(page, "Play").click();
  await page.locator(".play-panel[aria-busy=false]").waitFor();
}

export async function runAtFullSpeed(page) {
  await page.getByRole("slider", { name: "Speed" }).press("End");
  await button(page, "Run").click();
}

/** Opens the report with no time limit, so that a busy machine changes no answer. */
export async function openReport(page) {
  await tab(page, "Analyze").click();
  await page.getByLabel("Time limit").selectOption({ label: "None" });
}
