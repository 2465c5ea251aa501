/** A form for the specification patterns. It writes the sentence, and the server gives the formula. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { properties } from "../../store/document";
import { Field, Segmented } from "../../ui";
import { placeNames, transitionNames } from "../shared/model";
import { quoted } from "../text/languages";
import { StatementDialog } from "./StatementDialog";

/** Sentences, with the operands `P`, `S`, `Q` and `R`, and how the form puts them. */
const DEMANDS = {
  "never P": "P never holds",
  "always P": "P always holds",
  "eventually P": "P holds at some point, on every run",
  "P leads to S": "Whenever P holds, S follows",
  "S precedes P": "P does not hold before S has",
};
/** These speak of all futures at once, so they have no scope and no fluents. */
const BRANCHING_DEMANDS = {
  "EF P": "P can be reached",
  "AG EF P": "P can always be reached again",
};
const SCOPES = {
  "": "During the whole run",
  "before R": "Before R",
  "after Q": "After Q",
  "between Q and R": "Between Q and R",
  "after Q until R": "After Q, until R if that comes",
};
const SUBJECTS = [
  { value: false, label: "Markings" },
  { value: true, label: "Firings and fluents" },
];
const OPERAND = /\b[PSQR]\b/g;
const MOST_SUGGESTED = 500;

function suggestions(isAboutFirings: boolean): string[] {
  const first = (names: string[]): string[] => names.slice(0, MOST_SUGGESTED).map(quoted);
  const transitions = first(transitionNames.value);
  if (!isAboutFirings)
    return [...first(placeNames.value), ...transitions.map((name) => `enabled(${name})`), "deadlock"];
  return [...Array.from(properties.value.matchAll(/^\s*fluent\s+(.+?)\s*=/gm), (match) => match[1]!), ...transitions];
}

function bracketed(operand = ""): string {
  const text = operand.trim();
  return /^(\w*|"[^"]*"|\w+\([^()]*\))$/.test(text) ? text || "…" : `(${text})`;
}

function Choice(props: {
  label: string;
  options: Record<string, string>;
  value: string;
  onChange: (value: string) => void;
}): VNode {
  return (
    <Field label={props.label}>
      <select class="input" value={props.value} onChange={({ currentTarget }) => props.onChange(currentTarget.value)}>
        {Object.entries(props.options).map(([value, title]) => (
          <option value={value}>{title}</option>
        ))}
      </select>
    </Field>
  );
}

export function PatternDialog({ onClose }: { onClose: () => void }): VNode {
  const [isAboutFirings, setAboutFirings] = useState(false);
  const [chosenDemand, setDemand] = useState("never P");
  const [scope, setScope] = useState("");
  const [operands, setOperands] = useState<Record<string, string>>({});
  const [name, setName] = useState("");

  const demands = isAboutFirings ? DEMANDS : { ...DEMANDS, ...BRANCHING_DEMANDS };
  const demand = chosenDemand in demands ? chosenDemand : "never P";
  const hasScope = demand in DEMANDS;
  const template = hasScope && scope ? `${demand} ${scope}` : demand;
  const letters = template.match(OPERAND) ?? [];
  const sentence = template.replaceAll(OPERAND, (letter) => bracketed(operands[letter]));
  const statement = `${name.trim() && `${quoted(name.trim())}: `}${isAboutFirings ? "fltl " : ""}${sentence}`;
  const isComplete = letters.every((letter) => operands[letter]?.trim());
  return (
    <StatementDialog title="Add a property" statement={statement} isComplete={isComplete} isProperty onClose={onClose}>
      <Segmented label="It speaks of" options={SUBJECTS} value={isAboutFirings} onChange={setAboutFirings} />
      <Choice label="Demand" options={demands} value={demand} onChange={setDemand} />
      {hasScope && <Choice label="Scope" options={SCOPES} value={scope} onChange={setScope} />}
      {letters.map((letter) => (
        <Field key={letter} label={letter}>
          <input
            class="input mono"
            list="pattern-operands"
            placeholder={isAboutFirings ? "A transition, or a fluent" : "A place, or a test such as p + q > 1"}
            value={operands[letter] ?? ""}
            onInput={({ currentTarget }) => setOperands({ ...operands, [letter]: currentTarget.value })}
          />
        </Field>
      ))}
      <Field label="Name">
        <input
          class="input"
          placeholder="Optional"
          value={name}
          onInput={({ currentTarget }) => setName(currentTarget.value)}
        />
      </Field>
      <datalist id="pattern-operands">
        {suggestions(isAboutFirings).map((value) => (
          <option value={value} />
        ))}
      </datalist>
    </StatementDialog>
  );
}
