import assert from "node:assert/strict";
import { addPlace, arcs, body, count, drag, field, link, named, pin, RING, saveAs } from "./drawing.js";
import { button, studioTest } from "./harness.js";
import { example, holds } from "./viewing.js";

/** Draws a page `stage`, which moves tokens from port to port through a buffer for one. */
async function drawStage(page) {
  await button(page, "New page").click();
  await field(page, "Page name").fill("stage");
  await addPlace(page, [80, 160]);
  await field(page, "Name").fill("from");
  await field(page, "Port").selectOption("Input");
  await link(page, "from", [200, 160]);
  await link(page, "t1", [320, 160]);
  await field(page, "Name").fill("buffer");
  await field(page, "Capacity").fill("1");
  await link(page, "buffer", [440, 160]);
  await link(page, "t2", [560, 160]);
  await field(page, "Name").fill("to");
  await field(page, "Port").selectOption("Output");
  await button(page, "main").click();
}

studioTest(
  "a pipeline of two instances is saved, reopened, and counted by the command line",
  {},
  async ({ page, studio }) => {
    await drawStage(page);
    for (const [name, x] of Object.entries({ stage1: 200, stage2: 480 })) {
      await button(page, "Place stage on this page").click();
      await drag(page, body(page, name), [x, 160]);
    }
    await named(page, "stage2", ".has-error").waitFor();
    await drag(page, await pin(page, "stage1", "from"), [60, 160]);
    await page.keyboard.press("2");
    await drag(page, await pin(page, "stage1", "to"), await pin(page, "stage2", "from"));
    await drag(page, await pin(page, "stage2", "to"), [620, 160]);
    await count(page.locator(".canvas .has-error"), 0);
    await saveAs(page, "pipeline");

    await studio.kill();
    await studio.start("pipeline.pnml");
    const reopened = await studio.visit();
    await count(arcs(reopened, ".link"), 4);
    await body(reopened, "stage2").dblclick();
    await named(reopened, "buffer").waitFor();
    assert.equal(await reopened.getByRole("navigation", { name: "Breadcrumbs" }).textContent(), "mainstage2");

    // Two tokens on five places in 15 ways, less the two that overfill a buffer.
    const { states, places } = await studio.command("states", "pipeline.pnml");
    assert.deepEqual([states, places], ["13", 5]);
    assert.equal((await studio.command("check", "pipeline.pnml", "EF stage2.buffer == 1")).results[0].verdict, "true");
  },
);

studioTest(
  "grouping nodes into a page keeps the state space",
  { files: { "ring.net": RING }, args: ["ring.net"] },
  async ({ page, studio }) => {
    await body(page, "busy").click();
    await body(page, "finish").click({ modifiers: ["Shift"] });
    await page.keyboard.press("Control+g");
    await count(arcs(page, ".link"), 2);
    await saveAs(page, "grouped");
    const { states, edges, places, transitions } = await studio.command("states", "grouped.pnml");
    assert.deepEqual([states, edges, places, transitions], ["2", "2", 2, 2]);
  },
);

studioTest("a page inside itself is reported on the instance", {}, async ({ page }) => {
  await button(page, "New page").click();
  await button(page, "main").click();
  await button(page, "Place part on this page").click();
  await page.keyboard.press("Control+c");
  await body(page, "part1").dblclick();
  await page.keyboard.press("Control+v");
  await named(page, "part1", ".has-error").waitFor();
  await page.locator(".problem", { hasText: /itself/ }).waitFor();
});

studioTest(
  "a pasted instance brings its own page, once, if the page of that id differs",
  example("pipeline.pnml"),
  async ({ page, studio }) => {
    const pages = (tab) => tab.getByRole("button", { name: /^Place .* on this page$/ });
    await body(page, "stage1").dblclick();
    await body(page, "buffer").click();
    await page.keyboard.press("7");
    await button(page.getByRole("navigation", { name: "Breadcrumbs" }), "main").click();
    await body(page, "stage1").click();
    await page.keyboard.press("Control+c");

    const other = await studio.visit();
    await body(other, "stage1").click();
    for (const name of ["stage3", "stage4"]) {
      await other.keyboard.press("Control+v");
      await named(other, name).waitFor();
    }
    await count(pages(other), 2);
    await other.keyboard.press("]");
    await holds(other, "buffer", 7);
  },
);
