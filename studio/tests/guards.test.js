import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { body, field, named, RING } from "./drawing.js";
import { button, studioTest } from "./harness.js";

const noPage = { files: { "ring.net": RING }, window: false };

/** Calls the test's own server as the page does, but for the given headers. */
function call(studio, name, request, headers = {}) {
  const token = new URLSearchParams(studio.url.hash.slice(1)).get("token");
  const options = {
    method: "POST",
    agent: false,
    headers: { authorization: `Bearer ${token}`, origin: studio.url.origin, ...headers },
  };
  return new Promise((resolve, reject) => {
    const sent = http.request(`${studio.url.origin}/api/${name}`, options, async (response) => {
      resolve({ status: response.statusCode, text: Buffer.concat(await response.toArray()).toString() });
      sent.destroy();
    });
    sent.on("error", reject);
    if (request) sent.end(JSON.stringify(request));
    else sent.flushHeaders();
  });
}

async function assertRefused(answer, status = 403) {
  const { status: actual, text } = await answer;
  assert.equal(actual, status, text);
}

studioTest("each launch listens on loopback, and wants its own token", noPage, async ({ studio }) => {
  assert.equal(studio.url.hostname, "127.0.0.1");
  assert.equal((await call(studio, "open", { path: "ring.net" })).status, 200);
  const first = studio.url.hash;
  await studio.kill();
  await studio.start();
  for (const authorization of ["", "Bearer ", `Bearer ${first.split("=")[1]}`]) {
    await assertRefused(call(studio, "open", { path: "ring.net" }, { authorization }));
  }
});

studioTest("a page without the token says what to do", { window: false }, async ({ studio }) => {
  studio.url.hash = "";
  await (await studio.visit()).getByText("it ends in a token").waitFor();
});

studioTest("another Host or Origin is refused", noPage, async ({ studio }) => {
  for (const headers of [
    { host: `other.invalid:${studio.url.port}` },
    { origin: "http://other.invalid" },
    { origin: "null" },
  ]) {
    await assertRefused(call(studio, "open", { path: "ring.net" }, headers));
  }
});

studioTest("nothing outside the folder is read, listed, written or included", noPage, async ({ studio }) => {
  const outside = path.join(studio.home, "outside.pn");
  const text = "place hidden bool: true;\n";
  fs.writeFileSync(outside, text);
  fs.symlinkSync(studio.home, path.join(studio.folder, "link"));
  const document = (text) => ({ kind: "text", language: "pn", text, properties: "" });

  await assertRefused(call(studio, "list", { path: ".." }));
  for (const file of ["../outside.pn", outside, "link/outside.pn"]) {
    await assertRefused(call(studio, "open", { path: file }));
    await assertRefused(call(studio, "save", { path: file, document: document(""), overwrite: true }));
    const compiled = await call(studio, "compile", { document: document(`#include "${file}"\n`) });
    assert.equal(JSON.parse(compiled.text).model, undefined);
    assert.doesNotMatch(compiled.text, /hidden/);
  }
  assert.equal(fs.readFileSync(outside, "utf8"), text);
});

studioTest("a request that is too large is refused before it is read", noPage, async ({ studio }) => {
  await assertRefused(call(studio, "compile", null, { "content-length": 2 ** 31 }), 413);
  assert.equal((await call(studio, "session", {})).status, 200);
});

const MARKUP = "<b>bold</b> & <i id=x>";

studioTest(
  "names are shown as text",
  { files: { "<b>.net": `pl {${MARKUP}} (1)\ntr go {${MARKUP}} ->\n` }, args: ["<b>.net"] },
  async ({ page }) => {
    await body(page, MARKUP).click();
    assert.equal(await field(page, "Name").inputValue(), MARKUP);
    await page.locator(".file-name").getByText("<b>.net").waitFor();
    await page.keyboard.press("Control+k");
    await page.getByRole("dialog").getByText(MARKUP).waitFor();
    assert.equal(await page.locator("b, i, #x").count(), 0);
  },
);

const ENDLESS = `typedef unsigned count_t;
place a count_t: 0;
place b count_t: 0;
trans ta in { a: n; } out { a: +n; };
trans tb in { b: n; } out { b: +n; };
`;

studioTest(
  "a runaway analysis leaves the server answering, and is cancelled",
  { files: { "endless.pn": ENDLESS, "ring.net": RING }, args: ["endless.pn"] },
  async ({ page, studio }) => {
    await named(page, "ta").waitFor();
    await button(page, "Check").click();
    await page.getByRole("article", { name: "no deadlock" }).getByText("Checking").waitFor();
    assert.equal((await call(studio, "open", { path: "ring.net" })).status, 200);
    await button(page, "Cancel").click();

    await page.keyboard.press("Control+o");
    await button(page, "ring.net").click();
    await named(page, "ready").waitFor();
    await button(page, "Check").click();
    await page.getByRole("article", { name: "no deadlock" }).getByText("Holds").waitFor();
  },
);
