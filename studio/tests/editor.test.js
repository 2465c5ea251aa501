import assert from "node:assert/strict";
import { addPlace, arcs, body, count, drag, field, link, named, RING, saveAs, spot } from "./drawing.js";
import { button, studioTest, tab } from "./harness.js";
import { opening, region, sees, verdict } from "./viewing.js";

const ring = { files: { "ring.net": RING }, args: ["ring.net"] };
const places = (page) => page.locator(".canvas .place");

async function clickHandle(page, name) {
  await body(page, name).hover();
  await page.mouse.click(...(await spot(page, named(page, name).locator(".handle.right .dot"))));
}

studioTest("the manual's steps lead to an explained deadlock", {}, async ({ page }) => {
  await addPlace(page, [100, 120]);
  await page.keyboard.press("1");
  for (const name of ["p1", "t1", "p2"]) await clickHandle(page, name);
  await addPlace(page, [260, 280]);
  await link(page, "p3", "t2");
  await button(page, "Check").click();
  await button(verdict(page, "no deadlock"), "Play counterexample").click();
  await button(region(page, "Dead marking"), "t2 Needs 1 token from p3, which is empty").waitFor();
});

studioTest(
  "final markings are told, shown, edited, and not copied",
  opening("flow.net", "pl a (1)\ntr t a -> b\n"),
  async ({ page }) => {
    const check = async (text) => {
      await button(page, "Check").click();
      await sees(verdict(page, "no deadlock"), text);
      await tab(page, "Design").click();
    };
    await check("its final marking, one token on b, does not count");
    await body(page, "b").click();
    await field(page, "Finally").fill("2");
    await sees(named(page, "b"), "final 2");
    await check("Fails");
    await field(page, "Or finally (2)").fill("1");
    await check("final markings do not count");

    await button(page, "Duplicate").click();
    assert.equal(await named(page, "b2").textContent(), "b2");
    await page.mouse.click(...(await spot(page, [30, 90])));
    await sees(region(page, "Final markings"), "2·b");
    await button(page, "Remove final marking 1").click();
    await sees(named(page, "b"), /^final 1$/);
  },
);

studioTest("a drawn net's deadlock is found and replayed", {}, async ({ page }) => {
  await addPlace(page, [100, 120]);
  await page.keyboard.press("1");
  await link(page, "p1", [220, 120]);
  await link(page, "t1", [340, 120]);
  await link(page, "p2", [220, 240]);
  await link(page, "t2", "p1");
  await link(page, "p2", [460, 120]);
  await link(page, "t3", [580, 120]);
  await count(arcs(page), 6);

  await button(page, "Check").click();
  await sees(verdict(page, "no deadlock"), "Fails");
  await button(verdict(page, "no deadlock"), "Play counterexample").click();
  await page.getByRole("region", { name: "Dead marking" }).waitFor();
  await named(page, "p3", '[data-tokens="1"]').waitFor();
  await named(page, "p1", '[data-tokens="0"]').waitFor();
  assert.equal(await page.locator(".canvas .enabled").count(), 0);
});

studioTest("undo and redo take back drawing, settings, moves, layout and pages", {}, async ({ page }) => {
  const picture = () =>
    page.evaluate(() => [
      ...[...document.querySelectorAll(".canvas .djs-element")]
        .map((e) => e.getAttribute("transform") + e.firstChild.innerHTML)
        .sort(),
      document.querySelector(".outline").textContent,
    ]);
  const steps = [
    () => addPlace(page, [100, 120]),
    () => page.keyboard.press("3"),
    () => link(page, "p1", [260, 160]),
    () => field(page, "Name").fill("go"),
    () => field(page, "Timing").selectOption("Fixed delay"),
    () => drag(page, body(page, "go"), [300, 300]),
    async () => {
      const before = await named(page, "go").getAttribute("transform");
      await page.keyboard.press("l");
      await named(page, "go", `:not([transform="${before}"])`).waitFor();
    },
    async () => {
      await body(page, "p1").click();
      await page.keyboard.press("Delete");
    },
    () => button(page, "New page").click(),
  ];
  const pictures = [await picture()];
  for (const step of steps) {
    await step();
    pictures.push(await picture());
    assert.notDeepEqual(pictures.at(-1), pictures.at(-2));
  }
  for (const expected of pictures.toReversed().slice(1)) {
    await page.keyboard.press("Control+z");
    assert.deepEqual(await picture(), expected);
  }
  assert(await button(page, "Undo").isDisabled());
  for (const expected of pictures.slice(1)) {
    await page.keyboard.press("Control+Shift+z");
    assert.deepEqual(await picture(), expected);
  }
});

studioTest("every kind of arc and setting reaches the saved file", {}, async ({ page, studio }) => {
  await page.keyboard.press("p");
  for (const y of [80, 180, 280, 380]) await page.mouse.click(...(await spot(page, [120, y])));
  await page.keyboard.press("t");
  await page.mouse.click(...(await spot(page, [360, 230])));
  for (const [key, place] of Object.entries({ a: "p1", r: "p2", i: "p3", x: "p4" })) {
    await page.keyboard.press(key);
    await drag(page, body(page, place), body(page, "t1"));
    if (key === "a") await page.keyboard.press("2");
  }
  await page.keyboard.press("v");
  for (const kind of [".input", ".read", ".inhibitor", ".reset"]) await count(arcs(page, kind), 1);
  for (const [place, tokens] of Object.entries({ p1: "20", p2: "1", p4: "7" })) {
    await body(page, place).click();
    await field(page, "Tokens").fill(tokens);
  }
  await link(page, "t1", [520, 230]);
  await field(page, "Capacity").fill("many");
  await page.getByText("A whole number from 0").waitFor();
  await field(page, "Capacity").fill("3");
  await body(page, "t1").click();
  await field(page, "Timing").selectOption("Interval");
  await field(page, "Latest").fill("2.5");
  await saveAs(page, "kinds");

  const { results } = await studio.command(
    "check",
    "kinds.pnml",
    "--untimed",
    "AG (deadlock -> p1 == 14 && p2 == 1 && p4 == 0 && p5 == 3)",
    "EF deadlock",
  );
  assert.deepEqual(
    results.map(({ verdict }) => verdict),
    ["true", "true"],
  );
  await page.reload();
  await named(page, "t1").getByText("[0, 2.5]").waitFor();
  await named(page, "p5").getByText("K = 3").waitFor();
});

studioTest("a lasso's nodes are copied with the arcs between them", ring, async ({ page, studio }) => {
  const { width, height } = await page.locator(".canvas").boundingBox();
  await drag(page, [25, 60], [width - 25, height - 100]);
  await count(page.locator(".canvas .node.selected"), 4);
  await page.keyboard.press("Control+c");
  await page.keyboard.press("Control+v");
  await count(places(page), 4);
  await count(arcs(page), 8);
  await named(page, "ready2", '.selected[data-tokens="1"]').waitFor();
  await saveAs(page, "rings");
  assert.equal((await studio.command("states", "rings.pnml")).states, "4");
});

studioTest("an arc is bent, saved so, and straightened", {}, async ({ page }) => {
  await addPlace(page, [100, 120]);
  await link(page, "p1", [400, 120]);
  await drag(page, [250, 120], [252, 238]);
  const line = page.locator(".canvas .arc .line");
  assert.match(await line.getAttribute("d"), /Q250 240/);
  await saveAs(page, "bent");
  await page.reload();
  await page.locator(".shell:not([aria-busy=true])").waitFor();
  assert.match(await line.getAttribute("d"), /Q250 240/);
  await page.keyboard.press("Control+a");
  await named(page, "p1", ".selected").waitFor();
  await body(page, "p1").click({ button: "right" });
  await page.getByRole("menuitem", { name: "Straighten" }).click();
  assert.doesNotMatch(await line.getAttribute("d"), /Q/);
});

studioTest("a line between two places gets a transition, and Escape cancels a move", {}, async ({ page }) => {
  await addPlace(page, [100, 120]);
  await addPlace(page, [400, 120]);
  await link(page, "p1", "p2");
  await count(arcs(page), 2);
  const before = await named(page, "t1").getAttribute("transform");
  await body(page, "t1").hover();
  await page.mouse.down();
  await page.mouse.move(...(await spot(page, [250, 300])), { steps: 2 });
  assert.notEqual(await named(page, "t1").getAttribute("transform"), before);
  await page.keyboard.press("Escape");
  await page.mouse.up();
  assert.equal(await named(page, "t1").getAttribute("transform"), before);
});

studioTest("search selects a node, which is renamed on the canvas", ring, async ({ page }) => {
  await page.keyboard.press("Control+k");
  await page.getByLabel("Search for").fill("bus");
  await page.keyboard.press("Enter");
  await named(page, "busy", ".selected").waitFor();
  await page.keyboard.press("F2");
  await page.getByLabel("New name").fill("at work");
  await page.keyboard.press("Enter");
  await named(page, "at work").waitFor();
  assert.equal(await field(page, "Name").inputValue(), "at work");
});

studioTest("the view pans and zooms, and the theme is remembered", ring, async ({ page }) => {
  const before = await body(page, "ready").boundingBox();
  await page.keyboard.press("h");
  await drag(page, [60, 80], [160, 110]);
  const after = await body(page, "ready").boundingBox();
  assert.deepEqual([after.x - before.x, after.y - before.y].map(Math.round), [100, 30]);
  await button(page, "Zoom in").click();
  assert((await body(page, "ready").boundingBox()).width > before.width * 1.2);

  await button(page, "Switch between light and dark").click();
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
});

studioTest("a click on a handle adds the next node, and an arc's end moves to another", {}, async ({ page }) => {
  await addPlace(page, [100, 120]);
  await addPlace(page, [100, 300]);
  await body(page, "p1").hover();
  await named(page, "p1").locator(".handle.right").click();
  await named(page, "t1", '[transform="translate(210 120)"]').waitFor();
  await page.mouse.click(...(await spot(page, [165, 120])));
  await drag(page, page.locator(".handle.end .dot").first(), body(page, "p2"));
  await body(page, "p1").click();
  await page.keyboard.press("Delete");
  await count(places(page), 1);
  assert.equal(await arcs(page).count(), 1);
  await named(page, "p2").locator(".label").dblclick();
  assert.equal(await page.getByLabel("New name").inputValue(), "p2");
});

studioTest("properties share the history, and are saved with the net", ring, async ({ page, studio }) => {
  await tab(page, "Verify").click();
  const editor = page.getByRole("textbox", { name: "Properties" });
  await editor.click();
  await page.keyboard.insertText("EF busy == 1");
  await button(page, "Undo").click();
  await editor.getByText("EF busy == 1").waitFor({ state: "detached" });
  await button(page, "Redo").click();
  await editor.getByText("EF busy == 1").waitFor();
  await saveAs(page, "ring");
  const { property, verdict } = (await studio.command("check", "ring.pnml")).results.at(-1);
  assert.deepEqual([property, verdict], ["EF busy == 1", "true"]);
});
