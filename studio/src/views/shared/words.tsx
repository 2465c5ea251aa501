/** Numbers, names and the server's messages, as text. */

import type { VNode } from "preact";
import type { Amount, Holding } from "../../api";
import { sentence } from "../../shell/dialogs";

/** A count with its thousands grouped. It may be too large for a number, or be `inf`. */
export function grouped(count: Amount): string {
  if (count === "inf") return "∞";
  return /^\d+$/.test(String(count)) ? BigInt(count).toLocaleString("en") : String(count);
}

export function counted(count: Amount, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${String(count) === "1" ? noun : plural}`;
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function listed(items: readonly string[], most = 12, separator = ", "): string {
  const rest = items.length - most;
  return items.slice(0, most).join(separator) + (rest > 0 ? ` and ${grouped(rest)} more` : "");
}

export const timeText = (time: number): string => String(Number(time.toPrecision(6)));

export function stepText({ transition, binding }: { transition: string; binding?: string }): string {
  return binding ? `${transition} (${binding})` : transition;
}

export const tokensText = ({ count, text }: Holding): string => text || grouped(count);

/** The entry for a user's name, which may be spelt like a member of every object. */
export function entry<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** A message of the server, in which backticks enclose code. */
export function Prose({ text }: { text: string }): VNode {
  const parts = sentence(text).split(/`([^`]*)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code class="quoted">{part}</code> : part))}</>;
}

/** The reason for an answer, with its counts grouped like those around it. */
export function Reason({ text }: { text: string }): VNode {
  const nameOrCount = /`[^`]*`|(?<![\w.])\d{4,}(?!\w|\.\d)/g;
  return <Prose text={text.replace(nameOrCount, (found) => grouped(found))} />;
}
