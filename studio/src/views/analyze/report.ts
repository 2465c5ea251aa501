/** Reads the JSON of `netfold analyze` into rows, each with the nodes that it lights on the net. */

import type { Amount, Analyzed, Run } from "../../api";
import type { Light } from "../../store/overlay";
import type { Tone } from "../../ui";
import type { Lights } from "../shared/spotlight";
import { entry, grouped, listed } from "../shared/words";

type Side = "places" | "transitions";
type Vector = Record<string, Amount>;

export interface Evidence extends Partial<Record<Side, Vector>> {
  reason?: string;
  runs?: Run[];
  applies?: false;
  complete?: false;
}

export interface Row {
  label?: string;
  text: string;
  lights: () => Lights;
}

const MOST_TERMS = 24;
const LEVELS = ["Dead", "Can fire", "Fires any number of times", "Can fire for ever", "Live"];

export function evidenceFor(report: Analyzed, key: string): Evidence {
  return entry(report.evidence as Record<string, Evidence> | undefined, key) ?? {};
}

/** A typed net's report speaks of its expansion, whose weights mean nothing on the drawn nodes. */
function lightsOn(report: Analyzed, side: Side, nodes: [string, Light][]): Lights {
  const origins = report.origins?.[side];
  return new Map(origins ? nodes.map(([name, { tone }]) => [entry(origins, name) ?? name, { tone }]) : nodes);
}

function setRow(report: Analyzed, side: Side, names: string[], tone: Tone, label?: string): Row {
  const lights = (): Lights =>
    lightsOn(
      report,
      side,
      names.map((name) => [name, { tone }]),
    );
  return { label, text: listed(names, MOST_TERMS) || "none", lights };
}

export function vectorRow(report: Analyzed, side: Side, vector: Vector, label?: string): Row {
  const weights = Object.entries(vector).map(
    ([name, weight]) => [name, weight === "inf" ? "ω" : String(weight)] as const,
  );
  const terms = weights.map(([name, weight]) => {
    const size = weight.replace("-", "");
    return `${size === weight ? "+" : "−"} ${size === "1" ? "" : `${size}·`}${name}`;
  });
  const light = (weight: string): Light => ({
    tone: weight.startsWith("-") ? "warn" : "accent",
    badge: weight === "1" ? undefined : weight,
  });
  return {
    label,
    text: listed(terms, MOST_TERMS, " ").replace(/^\+ /, "") || "0",
    lights: () =>
      lightsOn(
        report,
        side,
        weights.map(([name, weight]) => [name, light(weight)]),
      ),
  };
}

/** The names that share each value. */
function groups<T>(values: unknown, keyOf: (value: T) => string): [string, string[]][] {
  const byKey = Map.groupBy(Object.entries(values as Record<string, T>), ([, value]) => keyOf(value));
  return [...byKey]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([key, members]) => [key, members.map(([name]) => name)]);
}

function boundRows(report: Analyzed, bounds: unknown): Row[] {
  return groups<Amount>(bounds, String)
    .reverse()
    .map(([bound, names]) => {
      const label = bound === "inf" ? "Unbounded" : bound === "0" ? "Never marked" : `At most ${grouped(bound)}`;
      return setRow(report, "places", names, bound === "inf" ? "bad" : "accent", label);
    });
}

function levelRows(report: Analyzed, levels: unknown): Row[] {
  return groups<number[]>(levels, (range) => range.join("")).map(([range, names]) => {
    const [least, most] = [Number(range[0]), Number(range[1])];
    const label = least === most ? `${LEVELS[least]} (L${least})` : `Undecided: L${least} to L${most}`;
    return setRow(report, "transitions", names, most === 0 ? "bad" : least === 4 ? "good" : "warn", label);
  });
}

type Reader = (report: Analyzed, value: unknown) => Row[];

const vectors =
  (side: Side): Reader =>
  (report, list) =>
    (list as Vector[]).map((vector) => vectorRow(report, side, vector));

const placeSets =
  (tone: Tone): Reader =>
  (report, list) =>
    (list as string[][]).map((names) => setRow(report, "places", names, tone));

const starvationRows: Reader = (report, table) =>
  Object.entries(table as Record<string, string[]>)
    .filter(([, others]) => others.length)
    .map(([starved, others]) => setRow(report, "transitions", others, "warn", starved));

const distanceRows: Reader = (report, table) =>
  Object.entries(table as Record<string, Vector>).flatMap(([first, row]) =>
    Object.entries(row)
      .filter(([, distance]) => distance !== "inf")
      .map(([second, distance]) => setRow(report, "transitions", [first, second], "accent", `Distance ${distance}`)),
  );

const matrixRows: Reader = (report, table) =>
  Object.entries(table as Record<string, Vector>).map(([place, row]) => vectorRow(report, "transitions", row, place));

export interface Listing {
  key: string;
  /** Shown above the rows. */
  about: string;
  rows: Reader;
}

/** A part of the report, which is asked for when it is opened. */
export interface Part {
  title: string;
  /** Names of `analyze --only`. */
  only: string[];
  /** The titles of its yes-or-no answers, by their keys. */
  answers?: Record<string, string>;
  listings?: Listing[];
}

export const PARTS: Part[] = [
  {
    title: "Behaviour",
    only: ["bounds", "deadlock", "liveness", "reversibility", "persistence", "soundness"],
    answers: {
      bounded: "Bounded",
      deadlock: "Can reach a dead marking",
      live: "Live",
      reversible: "Reversible",
      has_home_state: "Has a home marking",
      persistent: "Persistent",
      workflow: "Workflow net",
      ...Object.fromEntries(
        Object.entries({
          sound: "Sound",
          can_complete: "Can always complete",
          proper: "Completes properly",
          no_dead: "Every task can happen",
        }).flatMap(([key, title]) => [
          [key, title],
          [`wf_${key}`, title],
        ]),
      ),
    },
    listings: [
      { key: "levels", about: "Transitions, by how often they can fire", rows: levelRows },
      { key: "bounds", about: "Places, by the most tokens that they hold", rows: boundRows },
    ],
  },
  {
    title: "Invariants",
    only: ["semiflows"],
    listings: [
      { key: "p_semiflows", about: "Sums of tokens that no firing changes", rows: vectors("places") },
      { key: "t_semiflows", about: "Firings that together change nothing", rows: vectors("transitions") },
    ],
  },
  {
    title: "Siphons and traps",
    only: ["siphons", "traps"],
    listings: [
      { key: "siphons", about: "Minimal siphons: once empty, they stay empty", rows: placeSets("warn") },
      { key: "traps", about: "Minimal traps: once marked, they stay marked", rows: placeSets("good") },
    ],
  },
  {
    title: "Structure",
    only: ["structure", "classes", "free-choice"],
    answers: {
      structurally_bounded: "Structurally bounded",
      conservative: "Conservative",
      partially_conservative: "Partially conservative",
      repetitive: "Repetitive",
      partially_repetitive: "Partially repetitive",
      consistent: "Consistent",
      partially_consistent: "Partially consistent",
      free_choice_live: "Live, as a free-choice net",
      free_choice_safe: "Safe, as a free-choice net",
    },
  },
  {
    title: "Flows and incidence",
    only: ["flows", "matrix"],
    listings: [
      { key: "p_flows", about: "A basis of the P-flows", rows: vectors("places") },
      { key: "t_flows", about: "A basis of the T-flows", rows: vectors("transitions") },
      { key: "incidence", about: "The incidence matrix, by places", rows: matrixRows },
    ],
  },
  {
    title: "Coverability",
    only: ["coverability"],
    listings: [{ key: "cover_set", about: "Maximal markings, with ω for any number", rows: vectors("places") }],
  },
  {
    title: "Fairness",
    only: ["fairness", "distances"],
    answers: { b_fair: "Bounded-fair", unconditionally_fair: "Unconditionally fair" },
    listings: [
      {
        key: "starved_by",
        about: "What can fire any number of times while a transition does not",
        rows: starvationRows,
      },
      { key: "distances", about: "Finite synchronic distances", rows: distanceRows },
    ],
  },
];
