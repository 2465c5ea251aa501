import { count } from "./drawing.js";
import { button, studioTest } from "./harness.js";
import { rings } from "./rings.js";

studioTest(
  "a net of 2,000 nodes is drawn",
  { files: { "large.net": rings(40, 25) }, args: ["large.net"] },
  async ({ page }) => {
    await count(page.locator(".canvas [data-node]"), 2000);
  },
);

studioTest(
  "a far larger one is checked without being drawn",
  { files: { "huge.net": rings(1, 6000) }, args: ["huge.net"] },
  async ({ page }) => {
    await page.getByText("The net has 6,000 places").waitFor();
    await button(page, "Check").click();
    await page.getByRole("article", { name: "no deadlock" }).getByText("Holds").waitFor();
  },
);
