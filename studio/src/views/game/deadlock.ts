/** The explanation of a dead marking: what each transition lacks, with those first that a token is waiting for. */

import { computed } from "@preact/signals";
import type { Holding, Lack, Page, Site } from "../../api";
import { net } from "../../store/document";
import { lastValid } from "../../store/model";
import type { Light } from "../../store/overlay";
import type { Lights } from "../shared/spotlight";
import { counted, grouped } from "../shared/words";
import { position } from "./game";

export interface Blocked {
  transition: string;
  lacks: Lack[];
  /** Whether one of its input places has a token. */
  isAwaited: boolean;
}

export function lackText({ kind, place, transition, has = 0, needs = 0 }: Lack): string {
  const holds = has ? `has ${grouped(has)}` : "is empty";
  switch (kind) {
    case "tokens":
      return `needs ${counted(needs, "token")} from \`${place}\`, which ${holds}`;
    case "read":
      return `reads ${counted(needs, "token")} on \`${place}\`, which ${holds}`;
    case "inhibitor":
      return `needs \`${place}\` ${needs > 1 ? `below ${counted(needs, "token")}` : "empty"}, but it ${holds}`;
    case "capacity":
      return `would fill \`${place}\` past its capacity of ${grouped(needs)}`;
    case "priority":
      return transition === undefined ? "is outranked" : `is outranked by \`${transition}\``;
    case "time":
      return "has its tokens, but another transition is due first";
    case "binding":
      return "has no choice of tokens that fits its arcs and its guard";
  }
}

export function lackLights({ transition, lacks }: Omit<Blocked, "isAwaited">): [string, Light][] {
  const causes = lacks.flatMap((lack): [string, Light][] => {
    const name = lack.place ?? lack.transition;
    const isShort = lack.kind === "tokens" || lack.kind === "read";
    const badge = isShort ? `needs ${lack.needs}` : lack.kind === "capacity" ? "full" : "blocks";
    return name === undefined ? [] : [[name, { tone: "bad", badge }]];
  });
  return [[transition, { tone: "warn" }], ...causes];
}

function pageAt(path: readonly string[]): Page | undefined {
  const pages = net.peek()?.pages;
  if (!pages) return lastValid.peek()?.drawing;
  return path.reduce<Page | undefined>((page, id) => {
    const instance = page?.instances.find((instance) => instance.id === id);
    return pages.find((page) => page.id === instance?.page);
  }, pages[0]);
}

/** The transitions to which an arc of the drawing leads from a marked place. */
function awaited(marking: Record<string, Holding>): Set<string> {
  const { places = [], transitions = [] } = lastValid.peek() ?? {};
  const key = ({ path, id }: Site): string => [...path, id].join("/");
  const marked = places.filter(({ name }) => Object.hasOwn(marking, name)).flatMap(({ sites }) => sites);
  const markedKeys = new Set(marked.map(key));
  const targets = new Set<string>();
  for (const path of new Map(marked.map(({ path }) => [path.join("/"), path])).values()) {
    for (const { kind, place, transition } of pageAt(path)?.arcs ?? []) {
      if (kind === "input" && markedKeys.has(key({ path, id: place }))) targets.add(key({ path, id: transition }));
    }
  }
  return new Set(
    transitions.filter(({ sites }) => sites.some((site) => targets.has(key(site)))).map(({ name }) => name),
  );
}

/** Missing unless the game is in a dead marking. */
export const blocked = computed((): Blocked[] | undefined => {
  if (!position.value?.dead) return undefined;
  const names = awaited(position.value.marking);
  return Object.entries(position.value.lacks ?? {})
    .map(([transition, lacks]) => ({ transition, lacks, isAwaited: names.has(transition) }))
    .sort((a, b) => Number(b.isAwaited) - Number(a.isAwaited) || a.lacks.length - b.lacks.length);
});

export const deadlockLights = computed((): Lights | undefined => {
  const all = blocked.value;
  return all && new Map((all[0]?.isAwaited ? all.filter(({ isAwaited }) => isAwaited) : all).flatMap(lackLights));
});
