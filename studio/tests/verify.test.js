import assert from "node:assert/strict";
import { button, studioTest, tab } from "./harness.js";
import { atStep, editor, example, holds, named, opening, openReport, region, sees, verdict } from "./viewing.js";

studioTest(
  "one click finds a deadlock, which plays, is explained and goes stale",
  example("philosophers.net"),
  async ({ page }) => {
    await button(page, "Check").click();
    await sees(verdict(page, "bounded"), "Holds");
    const deadlock = verdict(page, "no deadlock");
    await sees(deadlock, "Fails");
    assert.match(await deadlock.locator(".technique").textContent(), /^Technique: \w/);

    await button(deadlock, "Play counterexample").click();
    const dead = region(page, "Dead marking");
    await button(dead, "take_right1 Needs 1 token from fork2, which is empty").waitFor();
    assert.equal(await dead.locator(".awaited").count(), 3);
    await holds(page, "waiting3", 1);
    await named(page, "fork2", ".lit.tone-bad").waitFor();

    await button(page, "Back to the results").click();
    await named(page, "fork1").locator(".body").click();
    assert.equal(await deadlock.getByText("Stale").count(), 0);
    await page.keyboard.press("2");
    await sees(deadlock, "Stale");
    assert(await button(deadlock, "Play counterexample").isDisabled());
    await button(page, "Check").click();
    await sees(deadlock, "Holds");
  },
);

studioTest(
  "properties show their errors, are undone, and are saved with the net",
  example("philosophers.pn"),
  async ({ page, studio }) => {
    await tab(page, "Verify").click();
    await editor(page, "Properties").fill("bound(eating)\nAG eatnig <= 2");
    await page.locator(".cm-lintRange-error").getByText("eatnig").waitFor();
    await sees(page.getByRole("group", { name: "Problems in properties" }), "line 2");
    assert(await button(page, "Check these").isDisabled());

    await editor(page, "Properties").press("ControlOrMeta+z");
    await page.locator(".cm-placeholder").waitFor();
    await editor(page, "Properties").fill("most: bound(eating)");
    await button(page, "Check these").click();
    await sees(verdict(page, "most"), "At most 2");
    await page.keyboard.press("ControlOrMeta+s");
    await sees(page.locator(".file-name"), "Saved");
    assert.equal(studio.read("philosophers.pn.props").trim(), "most: bound(eating)");
  },
);

studioTest(
  "a pattern's counterexample marks its loop, and fairness rules it out",
  example("mutex.net"),
  async ({ page }) => {
    await tab(page, "Verify").click();
    await button(page, "Pattern").click();
    const form = page.getByRole("dialog");
    await form.getByLabel("Demand").selectOption("P leads to S");
    await form.getByLabel("P", { exact: true }).fill("wait1");
    await form.getByLabel("S", { exact: true }).fill("crit");
    await form.getByRole("alert").waitFor();
    await form.getByLabel("S", { exact: true }).fill("crit1");
    await sees(form, "G (wait1 -> F crit1)");
    await button(form, "Add").click();

    await button(page, "Check these").click();
    const starving = verdict(page, "wait1 leads to crit1");
    await button(starving, "Play counterexample").click();
    await named(page, "enter2", ".lit.tone-warn").waitFor();
    await sees(page.getByRole("listbox", { name: "History" }), "Loop");
    assert.equal(await named(page, "enter1", ".lit").count(), 0);

    await button(page, "Back to the results").click();
    await page.getByLabel("Fairness").selectOption("strong");
    await sees(starving, "Stale");
    await button(page, "Check these").click();
    await sees(starving, "Holds");
  },
);

studioTest("a fluent from the form serves in a pattern about firings", example("mutex.net"), async ({ page }) => {
  await tab(page, "Verify").click();
  const form = page.getByRole("dialog");
  await button(page, "Fluent").click();
  await form.getByLabel("Name").fill("inside");
  await form.getByLabel("On after").selectOption("enter1");
  await form.getByLabel("Off after").selectOption("leave1");
  await button(form, "Add").click();

  await button(page, "Pattern").click();
  await tab(form, "Firings and fluents").click();
  await form.getByLabel("P", { exact: true }).fill("inside && enter2");
  await form.getByLabel("Name").fill("one at a time");
  await button(form, "Add").click();
  await button(page, "Check").click();
  await sees(verdict(page, "one at a time"), "Holds");
});

/** Its 2^64 markings lie on one line, so that nothing settles whether the last is reached. */
const COUNTER = `place low unsigned: 0; place high unsigned: 0;
trans count in { low: x; } out { low: +x; } gate x != 4294967295;
trans carry in { low: 4294967295; high: y; } out { low: 0; high: y + 1; } gate y != 4294967295;
`;

studioTest("a long check shows progress, and can be cancelled", opening("counter.pn", COUNTER), async ({ page }) => {
  await button(page, "Check").click();
  const checks = region(page, "Standard checks");
  await sees(checks, /\d+ s · \d[\d,]* MB/);
  await sees(verdict(page, "no deadlock"), "Checking");
  await button(checks, "Cancel").click();
  await sees(verdict(page, "no deadlock"), "Not decided");
});

studioTest(
  "a model's own assertion that fails comes with its run",
  opening(
    "reject.pn",
    "typedef unsigned (0..20) n;\nplace p n: 0;\ntrans up in { p: x; } out { p: +x; };\nreject is n 15 subset place p;\n",
  ),
  async ({ page }) => {
    await button(page, "Check").click();
    await button(region(page, "Faults in the model"), "Play run").click();
    await atStep(page, "Step 15");
    await sees(page, "The model rejects this marking.");
  },
);

studioTest(
  "invariants, siphons, traps and dead transitions light up on the net",
  opening(
    "pairs.net",
    "pl single (2)\ntr join single*2 -> pair\ntr part pair -> single*2\ntr never ghost -> ghost*2\n",
  ),
  async ({ page }) => {
    await openReport(page);
    const group = (name) => page.getByRole("group", { name });
    await sees(group("Reversible"), "Yes");
    await button(page, "Dead (L0) never").click();
    await named(page, "never", ".lit.tone-bad").waitFor();
    await named(page, "join", ".dimmed").waitFor();

    await page.getByText("Invariants", { exact: true }).click();
    await button(page, "single + 2·pair").click();
    await named(page, "pair", ".lit").getByText("2", { exact: true }).waitFor();

    await page.getByText("Siphons and traps", { exact: true }).click();
    await button(group("Minimal siphons"), "ghost").click();
    await named(page, "ghost", ".lit.tone-warn").waitFor();
    await button(group("Minimal traps"), "ghost").click();
    await named(page, "ghost", ".lit.tone-good").waitFor();
    await tab(page, "Design").click();
    await named(page, "join", ":not(.dimmed)").waitFor();
  },
);

studioTest(
  "the report on a typed net lights the places that it was expanded from",
  example("philosophers.pn"),
  async ({ page }) => {
    await openReport(page);
    await page.getByRole("group", { name: "Places, by" }).getByRole("button", { name: "At most 1" }).click();
    await named(page, "forks", ".lit").waitFor();
  },
);

studioTest(
  "the report says why it declines a timed net, and offers to go on",
  example("crossing.net"),
  async ({ page }) => {
    await openReport(page);
    await sees(page, "time constraints can forbid runs");
    await button(page, "Go on without timing").click();
    await page.getByRole("group", { name: "Bounded", exact: true }).waitFor();
    assert(await page.getByLabel("Ignore timing").isChecked());
  },
);

studioTest(
  "a run from another marking than the net's is not played on it",
  opening("choice.net", "pl i (2)\ntr a i -> p\ntr b i -> q\ntr join p q -> o\n"),
  async ({ page }) => {
    await openReport(page);
    await button(page.getByRole("group", { name: "Can always complete" }), "Play the run").click();
    await sees(page.getByRole("alert"), "This run starts with 1 token on i.");
    await atStep(page, "Step 0");
  },
);

studioTest("a run of the report plays on the typed net", example("philosophers.pn"), async ({ page }) => {
  await openReport(page);
  await button(page.getByRole("group", { name: "Can reach a dead marking" }), "Play the run").click();
  await region(page, "Dead marking").waitFor();
  await holds(page, "hungry", 4);
});

studioTest(
  "a changed include makes verdicts stale, and is drawn as it is checked",
  {
    files: {
      "top.pn": 'place p bool: true;\n#include "part.pn"\n',
      "part.pn": "trans spin in { p: x; } out { p: x; };",
    },
    args: ["top.pn"],
  },
  async ({ page, studio }) => {
    const deadlock = verdict(page, "no deadlock");
    await button(page, "Check").click();
    await sees(deadlock, "Holds");
    studio.write("part.pn", "trans turn in { p: x; } out { p: x; };");
    await page.evaluate(() => dispatchEvent(new Event("focus")));
    await sees(deadlock, "Stale");
    await named(page, "turn").waitFor();

    studio.write("part.pn", "trans stop in { p: x; };");
    await button(page, "Check").click();
    await sees(deadlock, "Fails");
    await named(page, "stop").waitFor();
    await button(deadlock, "Play counterexample").click();
    await region(page, "Dead marking").waitFor();
  },
);

studioTest(
  "counts in reasons are grouped",
  opening("many.net", "pl a (1233)\ntr t a -> b\ntr u b -> a\n"),
  async ({ page }) => {
    await openReport(page);
    await sees(page.locator(".report"), "1,234 markings");
    assert.doesNotMatch(await page.locator(".report").textContent(), /1234/);
  },
);
