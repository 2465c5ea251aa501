import assert from "node:assert/strict";
import { button, studioTest, tab } from "./harness.js";
import { atStep, example, fire, holds, named, opening, sees } from "./viewing.js";

studioTest("the state graph opens node by node, in step with the game", example("mutex.net"), async ({ page }) => {
  await tab(page, "State graph").click();
  const dock = page.locator(".dock");
  await sees(dock, "3 markings");
  await button(dock, "M1").click();
  await sees(dock, "5 markings");
  await holds(page, "wait1", 1);
  await fire(page, "enter1");
  await dock.locator(".graph-node[aria-current=true]").filter({ hasText: "crit1" }).waitFor();

  for (const next of ["8 markings. Click", "8 markings. This is the whole graph"]) {
    await button(dock, "Open a level").click();
    await sees(dock, next);
  }
  await button(dock, "Count all").click();
  await sees(dock, "In all: 8 states, 14 edges, 0 dead");
});

studioTest(
  "a marking with many successors opens in parts",
  opening(
    "wide.pn",
    "typedef unsigned (1..40) n;\nplace a bool: true;\nplace b n;\ntrans pick in { a: true; } out { b: n!; };\n",
  ),
  async ({ page }) => {
    await tab(page, "State graph").click();
    await sees(page, "25 markings");
    await button(page, "M0").click();
    await sees(page, "41 markings. This is the whole graph.");
    assert.equal(await page.locator(".graph-node.faulty").count(), 40);
  },
);

studioTest(
  "an event of the unfolding shows its causes and its transition",
  example("mutex.net"),
  async ({ page, studio }) => {
    const { events, conditions } = await studio.command("unfold", "mutex.net");
    await tab(page, "Unfolding").click();
    await sees(page, `${events} events, ${conditions} conditions`);
    const event = (name, state = "") => page.locator(`.prefix [data-node]${state}`).filter({ hasText: name });
    await event("enter1").locator(".body").click();
    await named(page, "enter1", ".lit").waitFor();
    await event("ask2", ".dimmed").waitFor();
    await event("ask1", ":not(.dimmed)").waitFor();
  },
);

studioTest("the unfolding of an unbounded net is said to be cut short", example("producer.net"), async ({ page }) => {
  await tab(page, "Unfolding").click();
  await sees(page, "Cut short");
  assert.equal(await tab(page, "Timelines").count(), 0);
});

studioTest(
  "timelines show the outcome that only store buffers give",
  example("store-buffering.prog"),
  async ({ page }) => {
    await tab(page, "Timelines").click();
    const runs = page.getByRole("group", { name: "Runs" });
    await button(runs, "A.saw = 1, B.saw = 1").waitFor();
    assert.equal(await runs.getByRole("button").count(), 3);

    await page.locator(".dock").getByLabel("Memory model").selectOption("tso");
    await button(runs, "A.saw = 0, B.saw = 0 TSO only").click();
    const timeline = page.getByRole("group", { name: "Timeline" });
    await sees(timeline, "A buffer");
    await timeline.getByRole("button").nth(1).click();
    await atStep(page, "Step 2 of 6");
    await page.locator(".cm-activeLine").filter({ hasText: "thread" }).waitFor();
  },
);

studioTest("each view says what it needs on an empty page", {}, async ({ page }) => {
  for (const name of ["Play", "Verify", "Analyze", "Tokens over time", "State graph", "Unfolding"]) {
    await tab(page, name).click();
    const view = ["Play", "Verify", "Analyze"].includes(name)
      ? page.locator(".side")
      : page.getByRole("tabpanel", { name });
    await sees(view, "Draw a net first");
  }
  assert.equal(await page.getByRole("alert").count(), 0);
});

studioTest(
  "a model that has no unfolding says why",
  opening("one.pn", "place start control pid: main;\ntrans end in { start: p; };\n"),
  async ({ page }) => {
    await tab(page, "Unfolding").click();
    await sees(page.locator(".dock"), "A net with thread ids has no place/transition expansion");
  },
);

studioTest("with the dock open, the tools cover no node", example("mutex.net"), async ({ page }) => {
  await named(page, "key").locator(".body").click();
  await tab(page, "State graph").click();
  await page.locator(".tools .hint").waitFor();
  await page.waitForFunction(() => {
    const { top } = document.querySelector(".tools").getBoundingClientRect();
    const parts = [...document.querySelectorAll(".canvas [data-node] :is(.body, .label)")];
    return parts.every((part) => part.getBoundingClientRect().bottom <= top);
  });
});
