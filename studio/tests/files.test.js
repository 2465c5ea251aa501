import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { addPlace, arcs, body, count, link, menu, named, RING, saveAs, saved } from "./drawing.js";
import { button, studioTest, tab } from "./harness.js";
import { editor, example, opening, sees } from "./viewing.js";

const sample = (name) => fs.readFileSync(path.join(import.meta.dirname, "samples", name), "utf8");
const dialog = (page, name) => page.getByRole("dialog", { name });

studioTest(
  "a WoPeD file opens, and is not saved over",
  { files: { "flows/order.pnml": sample("woped.pnml") } },
  async ({ page, studio }) => {
    await menu(page, "File", "Open…");
    await button(page, "flows").click();
    await button(page, "order.pnml").click();
    await named(page, "order", '[data-tokens="1"]').waitFor();
    await arcs(page).getByText("2").waitFor();

    await body(page, "order").click();
    await page.keyboard.press("3");
    await page.keyboard.press("Control+s");
    await dialog(page, "Save as").getByText("from another tool").waitFor();
    await page.getByLabel("File name").fill("order.pnml");
    await page.keyboard.press("Enter");
    await dialog(page, "Save as").getByText("from another tool").waitFor({ state: "detached" });
    await page.getByLabel("File name").fill("mine");
    await page.keyboard.press("Enter");
    await saved(page);
    assert.equal(studio.read("flows/order.pnml"), sample("woped.pnml"));
    assert.equal((await studio.command("states", "flows/mine.pnml")).states, "4");
  },
);

async function dropFile(page, name, text) {
  const dataTransfer = await page.evaluateHandle(
    ([name, text]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], name));
      return transfer;
    },
    [name, text],
  );
  await page.dispatchEvent(".shell", "drop", { dataTransfer });
}

studioTest("a PIPE file opens when it is dropped, and a broken one says where", {}, async ({ page }) => {
  await dropFile(page, "clinic.xml", sample("pipe.xml"));
  await named(page, "Waiting room", '[data-tokens="2"]').getByText("K = 4").waitFor();
  await named(page, "Serve").getByText("rate 2.5").waitFor();
  await count(arcs(page, ".inhibitor"), 1);

  await dropFile(page, "broken.xml", sample("pipe.xml").replace('target="Serve"', 'target="Nobody"'));
  await page
    .getByRole("alert")
    .getByText(/line 23.*Nobody/i)
    .waitFor();
  await named(page, "Serve").waitFor();
});

studioTest("an example opens, and is exported as pictures", {}, async ({ page }) => {
  await button(page, "Examples").click();
  await button(page, "mutex.net").click();
  await named(page, "key").waitFor();
  for (const [format, file, content] of [
    ["this page as SVG", "mutex.svg", /<svg[^]*>key</],
    ["this page as PNG", "mutex.png", /^.PNG/],
    ["as TikZ", "mutex.tex", /begin\{tikzpicture\}/],
  ]) {
    const [download] = await Promise.all([page.waitForEvent("download"), menu(page, "Export", `Export ${format}`)]);
    assert.equal(download.suggestedFilename(), file);
    assert.match(fs.readFileSync(await download.path(), "latin1"), content);
  }
});

studioTest("new texts start from models that compile", {}, async ({ page }) => {
  await menu(page, "File", "New high-level net");
  await named(page, "counter").waitFor();
  await menu(page, "File", "New program");
  await named(page, "counter").waitFor({ state: "detached" });
  await page.locator(".canvas .transition").first().waitFor();
});

studioTest("a file that changed on disk is overwritten only after a question", {}, async ({ page, studio }) => {
  await addPlace(page, [100, 120]);
  await saveAs(page, "net");
  const theirs = studio.read("net.pnml").replaceAll(">p1<", ">theirs<");
  studio.write("net.pnml", theirs);
  await addPlace(page, [300, 120]);

  await page.keyboard.press("Control+s");
  await button(dialog(page, "net.pnml has changed on disk"), "Cancel").click();
  assert.equal(studio.read("net.pnml"), theirs);

  await page.keyboard.press("Control+s");
  await button(page, "Overwrite").click();
  const [, backup] = /kept as (.*)\./.exec(await page.getByText("The other version is kept").textContent());
  assert.equal(fs.readFileSync(path.resolve(studio.folder, backup), "utf8"), theirs);
  assert.equal((await studio.command("states", "net.pnml")).places, 2);
});

studioTest("unsaved work is not left without a question", { files: { "ring.net": RING } }, async ({ page }) => {
  await addPlace(page, [100, 120]);
  for (const [answer, shown] of [
    ["Cancel", "p1"],
    ["Discard", "ready"],
  ]) {
    await page.keyboard.press("Control+o");
    await button(page, "ring.net").click();
    await button(dialog(page, "Save the changes to untitled?"), answer).click();
    await named(page, shown).waitFor();
  }
});

/** A browser frees the locks of a closed tab a moment later. */
async function unlocked(page) {
  while (await page.evaluate(async () => (await navigator.locks.query()).held.length));
}

async function recover(studio) {
  const page = await studio.visit();
  await button(dialog(page, "Recover unsaved work"), "Recover").click();
  return page;
}

const kept = (page) => page.locator(".file-name[data-draft=safe]", { hasText: "Edited" }).waitFor();

studioTest("work is recovered after the tab is left at once", {}, async ({ page, studio }) => {
  await addPlace(page, [100, 120]);
  await link(page, "p1", [260, 120]);
  await page.goto("about:blank");
  await page.close();
  const next = await recover(studio);
  await named(next, "t1").waitFor();

  await saveAs(next, "recovered");
  await next.getByText("Saved recovered.pnml").waitFor();
  await menu(next, "File", "Recover unsaved work…");
  await next.getByText("There is none").waitFor();
});

studioTest("work is recovered after the server is killed", {}, async ({ page, studio }) => {
  await addPlace(page, [100, 120]);
  await saveAs(page, "net");
  await link(page, "p1", [260, 120]);
  await kept(page);
  await studio.kill();
  await page.close();

  await studio.start();
  const next = await recover(studio);
  await named(next, "t1").waitFor();
  await next.keyboard.press("Control+s");
  await saved(next);
  assert.equal((await studio.command("states", "net.pnml")).transitions, 1);
});

studioTest("edits made while the server is down are kept too", {}, async ({ page, studio }) => {
  await studio.kill();
  await addPlace(page, [100, 120]);
  await page.locator(".messages").getByText("The server does not answer").waitFor();
  await sees(page.locator(".messages"), `${studio.folder} --port ${studio.url.port}`);
  await page.close();
  await studio.start("--port", studio.url.port);
  await named(await recover(studio), "p1").waitFor();
});

studioTest("a tab's work is offered to another only once it is left", {}, async ({ page, studio }) => {
  await addPlace(page, [100, 120]);
  await kept(page);
  const other = await studio.visit();
  await menu(other, "File", "Recover unsaved work…");
  await sees(other, "There is none");

  // As a Discard in another browser would.
  fs.rmSync(path.join(studio.home, "state"), { recursive: true, force: true });
  await page.goto("about:blank");
  await unlocked(other);
  await named(await recover(studio), "p1").waitFor();
});

studioTest(
  "properties typed while the server is down come back with their model",
  example("dining.pnml"),
  async ({ page, studio }) => {
    await tab(page, "Verify").click();
    await editor(page, "Properties").waitFor();
    await studio.kill();
    await editor(page, "Properties").fill("mine: EF deadlock");
    await sees(page.locator(".messages"), "The server does not answer");
    await page.evaluate((folder) => localStorage.setItem(`netfold-draft ${folder} broken`, "{"), studio.folder);
    await page.close();
    await studio.start("--port", studio.url.port);
    const next = await recover(studio);
    await tab(next, "Verify").click();
    await sees(editor(next, "Properties"), "mine: EF deadlock");
  },
);

studioTest(
  "saving says once that other tools will not follow priorities",
  opening("ring.net", `${RING}pr start > finish\n`),
  async ({ page }) => {
    await saveAs(page, "ring");
    await sees(page.locator(".messages"), /^Saved ring.pnml. PNML has no standard for priorities/);
    await page.keyboard.press("Control+s");
    await sees(page.locator(".messages"), /^Saved ring.pnml$/);
  },
);
