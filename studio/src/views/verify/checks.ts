/** The standard checks and the user's properties. They are two jobs, so that neither waits for the other. */

import { signal } from "@preact/signals";
import { api, type CheckRequest, type CheckResult, type Finding, type Watch } from "../../api";
import { properties } from "../../store/document";
import { Job } from "../shared/job";

export interface Verdicts {
  /** A name alone while its answer is open. */
  results: (CheckResult | string)[];
  findings: Finding[];
}

export interface Fairness {
  kind: "none" | "weak" | "strong" | "chosen";
  /** For `chosen`: sets, with semicolons between them and commas within. */
  weak: string;
  strong: string;
}

export const fairness = signal<Fairness>({ kind: "none", weak: "", strong: "" });

function ownRequest(): CheckRequest {
  const { kind } = fairness.value;
  const sets = (strength: "weak" | "strong"): string[] => {
    if (kind !== "chosen") return kind === strength ? ["*"] : [];
    return fairness.value[strength].split(";").flatMap((set) => set.trim().replaceAll(/\s*,\s*/g, ",") || []);
  };
  return { properties: properties.value, weaklyFair: sets("weak"), stronglyFair: sets("strong") };
}

function check(job: Job<Verdicts>, model: string, request: CheckRequest, watch: Watch): Promise<Verdicts> {
  let results: Verdicts["results"] = [];
  const report = (known: Verdicts["results"]): void => {
    results = known;
    if (!watch.signal?.aborted) job.report({ results, findings: [] });
  };
  return api.check(model, request, {
    ...watch,
    onStart: report,
    onAnswer: (index, result) => report(results.with(index, result)),
  });
}

export const standardChecks: Job<Verdicts> = new Job((model, watch) =>
  check(standardChecks, model, { properties: "" }, watch),
);

export const ownChecks: Job<Verdicts> = new Job(
  async (model, watch) => {
    const request = ownRequest();
    // A text of only comments and fluents would ask for the standard checks again.
    const { properties, diagnostics } = await api.lint(model, request.properties);
    if (!properties.length && !diagnostics.length) return { results: [], findings: [] };
    return check(ownChecks, model, request, watch);
  },
  () => JSON.stringify(ownRequest()),
);

export function checkAll(): void {
  void standardChecks.start();
  if (properties.peek().trim()) void ownChecks.start();
  else ownChecks.reset();
}
