import assert from "node:assert/strict";
import { button, studioTest, tab } from "./harness.js";
import { editor, example, named, opening, sees, verdict } from "./viewing.js";

const SWITCH = "place off bool: true;\r\nplace on bool;\r\ntrans up in { off: x; } out { on: x; };\r\n";

studioTest(
  "an error in a .pn model is shown where it is, and mended",
  opening("switch.pn", SWITCH),
  async ({ page, studio }) => {
    const [source, problems] = [editor(page, "Source"), page.getByRole("group", { name: "Problems in source" })];
    await named(page, "up").waitFor();
    await source.locator(".cm-line").last().click();
    await page.locator(".cm-activeLineGutter").getByText("4").waitFor();
    await page.keyboard.insertText("/* 😀 */ trans down in { onn: x; } out { off: x; };");
    await sees(problems, "line 4");
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "onn");
    await named(page, "up").waitFor();
    await tab(page, "Verify").click();
    await sees(page.locator(".side"), "The model has an error");

    await problems.getByRole("button").first().click();
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Delete");
    await named(page, "down").waitFor();
    await problems.waitFor({ state: "detached" });
    await button(page, "Check").click();
    await sees(verdict(page, "no deadlock"), "Holds");

    await source.press("ControlOrMeta+s");
    await sees(page.locator(".file-name"), "Saved");
    assert.equal(studio.read("switch.pn"), `${SWITCH}/* 😀 */ trans down in { on: x; } out { off: x; };`);
    await source.press("ControlOrMeta+z");
    await source.getByText("in { on: x; }").waitFor({ state: "detached" });
  },
);

studioTest("the source follows the node that is selected", example("philosophers.pn"), async ({ page }) => {
  await named(page, "put_down").locator(".body").click();
  await page.locator(".cm-activeLine").filter({ hasText: "trans put_down" }).waitFor();
});

studioTest(
  "a program is highlighted and checked as it is typed",
  opening("one.prog", "shared x = 0 in 0..1;\n"),
  async ({ page }) => {
    await editor(page, "Source").fill("shared x = 0 in 0..1;\nthread T { store y, 1; }");
    await page.locator(".cm-lintRange-error").getByText("y", { exact: true }).waitFor();
    const colour = (element) => element.evaluate((element) => window.getComputedStyle(element).color);
    assert.notEqual(await colour(editor(page, "Source").getByText("thread")), await colour(editor(page, "Source")));
  },
);
