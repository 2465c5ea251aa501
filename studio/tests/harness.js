/**
 * Starts a real `netfold studio` on a temporary folder, and a page of headless Chromium on it.
 *
 * - `NETFOLD`: the binary, by default `target/release/netfold`.
 * - `CHROMIUM`: the browser, by default `chromium` on `PATH`.
 * - `STUDIO_BUNDLE`: a folder with a fresh build, to serve in place of the one in the binary.
 */

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const NETFOLD = path.resolve(process.env.NETFOLD ?? path.join(import.meta.dirname, "../../target/release/netfold"));
const PATIENCE = Number(process.env.STUDIO_PATIENCE ?? 120_000);

let launched;
after(async () => (await launched)?.close());

function browser() {
  const onPath = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((file) => fs.existsSync(file));
  assert(executablePath, "Put chromium on PATH, or name a browser in CHROMIUM");
  return (launched ??= chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
    timeout: PATIENCE,
  }));
}

class Studio {
  /** Holds the opened folder, and the server's own files beside it. */
  home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "netfold-studio-")));
  folder = path.join(this.home, "work");
  /** Uncaught errors, breaches of the content security policy and requests to other hosts. Any fails the test. */
  faults = [];

  write(name, content) {
    const file = path.join(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  }

  read(name) {
    return fs.readFileSync(path.join(this.folder, name), "utf8");
  }

  /** Runs the command line in the folder, and gives its JSON. */
  command(...args) {
    return new Promise((resolve, reject) =>
      execFile(NETFOLD, [...args, "--json"], { cwd: this.folder }, (error, output) =>
        output ? resolve(JSON.parse(output)) : reject(error),
      ),
    );
  }

  async start(...args) {
    const bundle = process.env.STUDIO_BUNDLE ? ["--bundle", path.resolve(process.env.STUDIO_BUNDLE)] : [];
    const port = args.includes("--port") ? [] : ["--port", "0"];
    this.server = spawn(NETFOLD, ["studio", ...port, "--no-open", ...bundle, ...args], {
      cwd: this.folder,
      env: { ...process.env, HOME: this.home, XDG_STATE_HOME: path.join(this.home, "state") },
      stdio: ["ignore", "pipe", "inherit"],
    });
    for await (const line of createInterface(this.server.stdout)) {
      const address = /http:\/\/\S+/.exec(line);
      if (address) return (this.url = new URL(address[0]));
    }
    assert.fail("The server ended without giving its address");
  }

  async kill() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  /** Opens a tab, and waits until the studio has started in it. */
  async visit(options = {}) {
    this.context ??= await (
      await browser()
    ).newContext({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", ...options });
    const page = await this.context.newPage();
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (line) => /Content.Security.Policy/.test(line.text()) && this.faults.push(line.text()));
    page.on(
      "request",
      (request) =>
        request.url().includes(this.url.origin) || request.url().startsWith("data:") || this.faults.push(request.url()),
    );
    await page.goto(this.url.href);
    await page.locator(".shell:not([aria-busy=true])").waitFor();
    return page;
  }

  async close() {
    await this.context?.close();
    await this.kill();
    fs.rmSync(this.home, { recursive: true });
  }
}

/**
 * A test with a server of its own. `files` maps names to contents, `args` follow `netfold studio`, and `window` holds
 * Playwright's options for the browser context, or is `false` for no page. `body` gets `{ page, studio }`.
 */
export function studioTest(name, { files = {}, args = [], window = {} }, body) {
  test(name, async () => {
    const studio = new Studio();
    try {
      fs.mkdirSync(studio.folder);
      for (const [file, content] of Object.entries(files)) studio.write(file, content);
      await studio.start(...args);
      await body({ studio, page: window && (await studio.visit(window)) });
      assert.deepEqual(studio.faults, []);
    } catch (error) {
      if (studio.faults.length) console.error(studio.faults);
      throw error;
    } finally {
      await studio.close();
    }
  });
}

/**
 * A drawn node by its id on the open page. It has `data-tokens`, and the classes `enabled`, `lit`, `tone-*` and
 * `selected`; `state` narrows it down, as in `node(page, "p1", '[data-tokens="2"]').waitFor()`.
 */
export function node(page, id, state = "") {
  return page.locator(`.canvas [data-node=${JSON.stringify(id)}]${state}`);
}

export async function clickNode(page, id, options) {
  await node(page, id).locator(".body").click(options);
}

export function button(scope, name) {
  return scope.getByRole("button", { name, exact: true });
}

export function tab(page, name) {
  return page.getByRole("tab", { name, exact: true });
}
