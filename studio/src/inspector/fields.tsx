/** Fields that edit the document as they are typed in, whenever their text is valid. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { MOST_TOKENS } from "../edits/actions";
import { Field } from "../ui";

export const MIXED = Symbol("mixed");

/** The value that all the items share. */
export function shared<T, V>(items: readonly T[], read: (item: T) => V): V | typeof MIXED {
  const [first, ...rest] = items.map(read);
  return rest.every((value) => value === first) ? (first as V) : MIXED;
}

interface LiveProps {
  label: string;
  text: string;
  placeholder?: string;
  hint?: string;
  /** Applies the text, or says what is wrong with it. */
  accept: (text: string) => string | void;
}

function LiveField({ label, text, placeholder, hint, accept }: LiveProps): VNode {
  // What is typed stands for as long as the document has the value that it left there.
  const [typed, setTyped] = useState<{ text: string; error?: string; over?: string }>();
  if (typed && typed.over === undefined) typed.over = text;
  const draft = typed?.over === text ? typed : undefined;
  return (
    <Field label={label} hint={hint} error={draft?.error}>
      <input
        class="input"
        aria-label={label}
        aria-invalid={draft?.error !== undefined}
        spellcheck={false}
        placeholder={placeholder}
        value={draft?.text ?? text}
        onInput={({ currentTarget: { value } }) => setTyped({ text: value, error: accept(value.trim()) ?? undefined })}
        onBlur={() => setTyped(undefined)}
        onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
      />
    </Field>
  );
}

export function NameField({
  label = "Name",
  name,
  onChange,
}: {
  label?: string;
  name: string;
  onChange: (name: string) => void;
}): VNode {
  return <LiveField label={label} text={name} accept={(text) => (text ? onChange(text) : "A name is needed.")} />;
}

interface NumberProps {
  label: string;
  value: number | undefined | typeof MIXED;
  /** A count is whole and at least `least`; a time may be zero; a rate may not. */
  kind?: "count" | "time" | "rate";
  least?: number;
  /** What an empty field means, if it may be empty. */
  empty?: string;
  hint?: string;
  onChange: (value: number) => void;
  onEmpty?: () => void;
}

export function NumberField({
  label,
  value,
  kind = "count",
  least = 0,
  empty,
  hint,
  onChange,
  onEmpty,
}: NumberProps): VNode {
  const accept = (text: string): string | void => {
    if (!text && onEmpty) return onEmpty();
    const number = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
    if (kind === "count" && !(Number.isInteger(number) && number >= least && number <= MOST_TOKENS)) {
      return `A whole number from ${least} to ${MOST_TOKENS.toLocaleString("en")}.`;
    }
    if (!Number.isFinite(number) || (kind === "rate" && !number))
      return kind === "rate" ? "A number above 0, such as 2.5." : "A number from 0 on, such as 2.5.";
    return onChange(number);
  };
  const text = typeof value === "number" ? String(value) : "";
  return (
    <LiveField label={label} text={text} placeholder={value === MIXED ? "Mixed" : empty} hint={hint} accept={accept} />
  );
}

interface ChoiceProps<T> {
  label: string;
  value: T | typeof MIXED;
  options: readonly (readonly [value: T, label: string])[];
  hint?: string;
  onChange: (value: T) => void;
}

export function ChoiceField<T>({ label, value, options, hint, onChange }: ChoiceProps<T>): VNode {
  const chosen = options.findIndex(([option]) => option === value);
  return (
    <Field label={label} hint={hint}>
      <select
        class="input"
        aria-label={label}
        value={chosen}
        onChange={({ currentTarget }) => onChange(options[Number(currentTarget.value)]![0])}
      >
        {chosen < 0 && (
          <option value={-1} disabled>
            Mixed
          </option>
        )}
        {options.map(([, text], index) => (
          <option value={index}>{text}</option>
        ))}
      </select>
    </Field>
  );
}
