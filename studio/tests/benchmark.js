/** Times the opening of a net of 2,000 nodes, and drags on it: `node tests/benchmark.js`. */

import { body, menu, saveAs, spot } from "./drawing.js";
import { button, studioTest } from "./harness.js";
import { rings } from "./rings.js";

const FRAMES = 60;

/** From the next click until a frame with all the nodes has been drawn. */
function timeOpening(nodes) {
  window.opening = new Promise((resolve) => {
    const poll = (start) => {
      const isDrawn = document.querySelectorAll(".canvas [data-node]").length === nodes;
      requestAnimationFrame(() => (isDrawn ? resolve(performance.now() - start) : poll(start)));
    };
    window.addEventListener("click", ({ timeStamp }) => poll(timeStamp), { once: true, capture: true });
  });
}

/** Chromium acknowledges each move with the frame that handles it, so the moves pace themselves. */
async function timeDrag(page, title, from) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const [x, y] = await spot(page, from);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 5, y + 5);
  const [start, before] = [performance.now(), await busy()];
  await page.mouse.move(x + 250, y + 150, { steps: FRAMES });
  const [rate, work] = [(1000 * FRAMES) / (performance.now() - start), (1000 * ((await busy()) - before)) / FRAMES];
  await page.mouse.up();
  console.log(`${title}: ${rate.toFixed(0)} frames a second, ${work.toFixed(1)} ms of the main thread each`);
}

studioTest("2,000 nodes", { files: { "large.net": rings(40, 25) } }, async ({ page }) => {
  for (const file of ["large.net", "large.pnml"]) {
    await menu(page, "File", "New net");
    await menu(page, "File", "Open…");
    await page.evaluate(timeOpening, 2000);
    await button(page, file).click();
    console.log(`Opening ${file}: ${(await page.evaluate(() => window.opening)).toFixed(0)} ms`);
    if (file === "large.net") await saveAs(page, "large");
  }
  await timeDrag(page, "Dragging a node, with all in view", page.locator(".canvas .transition .body").nth(510));
  await page.keyboard.press("Control+k");
  await page.getByLabel("Search for").fill("p10_10");
  await page.keyboard.press("Enter");
  await timeDrag(page, "Dragging a node at 100%", body(page, "p10_10"));
  await page.keyboard.press("h");
  await timeDrag(page, "Panning at 100%", [100, 100]);
});
