import assert from "node:assert/strict";
import { button, studioTest, tab } from "./harness.js";
import { atStep, example, fire, holds, named, openGame, opening, region, runAtFullSpeed, sees } from "./viewing.js";

studioTest(
  "transitions fire on a click, and the history goes back and branches",
  example("mutex.net"),
  async ({ page }) => {
    await openGame(page);
    await fire(page, "ask1");
    await fire(page, "enter1");
    await holds(page, "crit1", 1);
    await fire(page, "ask2");
    await holds(page, "wait2", 1);

    await named(page, "enter2").locator(".body").click();
    await sees(page.getByRole("dialog", { name: "enter2" }), "Needs 1 token from key, which is empty");
    await page.keyboard.press("Escape");

    await page.getByRole("option", { name: "ask1" }).click();
    await atStep(page, "Step 1 of 3");
    await holds(page, "key", 1);
    await button(page, "Step forward").click();
    await holds(page, "key", 0);
    await button(page, "Step back").click();
    await atStep(page, "Step 1 of 3");
    await button(region(page, "Enabled"), "ask2").click();
    await atStep(page, "Step 2");

    await tab(page, "Design").click();
    await holds(page, "idle1", 1);
  },
);

studioTest("a typed transition offers its bindings", example("philosophers.pn"), async ({ page }) => {
  await openGame(page);
  await fire(page, "take_left");
  const choices = page.getByRole("dialog", { name: "take_left" });
  await sees(choices, "Choose one of 4 bindings");
  await button(choices, "s = 3").click();
  await holds(page, "hungry", 1);
  await tab(page, "Marking").click();
  await button(region(page, "Run"), "hungry 3").waitFor();
});

studioTest(
  "a firing that is an evaluation error says so, and changes nothing",
  opening("up.pn", "typedef unsigned (0..1) n;\nplace p n: 1;\ntrans up in { p: x; } out { p: x + 1; };\n"),
  async ({ page }) => {
    await openGame(page);
    await region(page, "Enabled").getByRole("button", { name: "Fails" }).click();
    await sees(page.getByRole("alert"), "the value 2 is outside the type");
    await atStep(page, "Step 0");
  },
);

studioTest(
  "a dead marking is explained for each kind of arc, with names as text",
  opening(
    "stuck.net",
    "pl constructor (1)\npl stop (1)\ntr {<b>take</b>} constructor*2 -> q\ntr peek q?1 ->\ntr toString stop?-1 ->\n",
  ),
  async ({ page }) => {
    await openGame(page);
    const dead = region(page, "Dead marking");
    await button(dead, "<b>take</b> Needs 2 tokens from constructor, which has 1").waitFor();
    await button(dead, "peek Reads 1 token on q, which is empty").waitFor();
    await button(dead, "toString Needs stop empty, but it has 1").click();
    await named(page, "stop", ".lit.tone-bad").waitFor();
    await named(page, "q", ".dimmed").waitFor();
    assert.equal(await dead.locator("b").count(), 0);
  },
);

studioTest(
  "a long random run keeps few rows, and its chart leads back into it",
  opening("drain.net", "pl full (3000)\ntr drip full -> pool\n"),
  async ({ page }) => {
    await openGame(page);
    await runAtFullSpeed(page);
    await region(page, "Dead marking").waitFor();
    await atStep(page, "Step 3,000");
    assert((await page.getByRole("option").count()) < 60);

    await tab(page, "Tokens over time").click();
    await sees(page.getByRole("group", { name: "pool" }), "max 3,000");
    await page.locator(".u-over").click();
    await sees(page.locator(".transport"), /^Step 1,[45]\d\d of 3,000$/);
    await page.getByRole("listbox", { name: "History" }).press("Home");
    await holds(page, "full", 3000);
  },
);

studioTest(
  "timed play follows the delays",
  opening("race.net", "pl a (1)\ntr slow [5,5] a -> lost\ntr fast [2,2] a -> b\ntr then [3,3] b -> won\n"),
  async ({ page }) => {
    await openGame(page);
    await runAtFullSpeed(page);
    await holds(page, "won", 1);
    await atStep(page, "time 5");
    await tab(page, "Tokens over time").click();
    await page.locator(".chart").getByText("Time", { exact: true }).waitFor();
  },
);

studioTest(
  "the game follows a token into subpages, unless it is told not to",
  example("pipeline.pnml"),
  async ({ page }) => {
    const crumbs = page.locator(".breadcrumbs");
    const take = (name) => button(region(page, "Enabled"), name).click();
    await openGame(page);
    await take("stage1.take");
    await sees(crumbs, "stage1");
    await holds(page, "buffer", 1);
    await fire(page, "pass");
    await take("stage2.take");
    await sees(crumbs, "stage2");

    await page.getByLabel("Follow tokens into subpages").uncheck();
    await take("stage1.take");
    await atStep(page, "Step 4");
    await sees(crumbs, "stage2");
  },
);
