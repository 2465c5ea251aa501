import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Field } from "../../ui";
import { transitionNames } from "../shared/model";
import { quoted } from "../text/languages";
import { StatementDialog } from "./StatementDialog";

const MOST_OFFERED = 2000;

interface PickerProps {
  label: string;
  offered: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

function TransitionPicker({ label, offered, chosen, onChange }: PickerProps): VNode {
  const add = ({ currentTarget }: { currentTarget: HTMLSelectElement }): void => {
    onChange([...chosen, currentTarget.value]);
    currentTarget.selectedIndex = 0;
  };
  return (
    <>
      <Field label={label}>
        <select class="input" onChange={add}>
          <option hidden>Add a transition…</option>
          {offered.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </Field>
      {chosen.length > 0 && (
        <div class="row chosen-transitions">
          {chosen.map((name) => (
            <button
              type="button"
              class="chip"
              title="Remove"
              onClick={() => onChange(chosen.filter((other) => other !== name))}
            >
              <span class="truncate">{name}</span>
              <X size={12} />
            </button>
          ))}
        </div>
      )}
    </>
  );
}

export function FluentDialog({ onClose }: { onClose: () => void }): VNode {
  const [name, setName] = useState("");
  const [starts, setStarts] = useState<string[]>([]);
  const [ends, setEnds] = useState<string[]>([]);
  const [isOn, setOn] = useState(false);

  const offered = transitionNames.value
    .filter((name) => !starts.includes(name) && !ends.includes(name))
    .slice(0, MOST_OFFERED);
  const list = (names: string[]): string => names.map(quoted).join(", ") || "…";
  const statement = `fluent ${name.trim() ? quoted(name.trim()) : "…"} = fl(${list(starts)}; ${list(ends)}; ${Number(isOn)})`;
  const isComplete = !!name.trim() && starts.length > 0 && ends.length > 0;
  return (
    <StatementDialog title="Add a fluent" statement={statement} isComplete={isComplete} onClose={onClose}>
      <p class="hint">
        A fluent is a switch that firings turn on and off. A pattern about firings can then use its name.
      </p>
      <Field label="Name">
        <input class="input mono" value={name} onInput={({ currentTarget }) => setName(currentTarget.value)} />
      </Field>
      <TransitionPicker label="On after" offered={offered} chosen={starts} onChange={setStarts} />
      <TransitionPicker label="Off after" offered={offered} chosen={ends} onChange={setEnds} />
      <Field label="On at first">
        <input type="checkbox" checked={isOn} onChange={() => setOn(!isOn)} />
      </Field>
    </StatementDialog>
  );
}
