import { Repeat } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Fired } from "../../api";
import { useSize } from "../shared/useSize";
import { grouped, listed, stepText, timeText, tokensText } from "../shared/words";
import type { Game } from "./game";
import { seek } from "./player";

const ROW_HEIGHT = 28;
const KEY_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity };

function changesText(step: Fired): string {
  const changes = Object.entries(step.changes).map(([place, holding]) => `${place} = ${tokensText(holding)}`);
  return [stepText(step), listed(changes, 24, "\n")].join("\n");
}

function onKeyDown(event: KeyboardEvent): void {
  const distance = KEY_STEPS[event.key];
  if (distance === undefined) return;
  event.preventDefault();
  event.stopPropagation();
  seek((cursor) => cursor + distance);
}

/** The steps of the run. Only the rows in sight exist. */
export function HistoryList({ game }: { game: Game }): VNode {
  const { history, cursor, length, witness } = game;
  const list = useRef<HTMLDivElement>(null);
  const { height } = useSize(list);
  const [top, setTop] = useState(0);

  useLayoutEffect(() => {
    const element = list.current!;
    const lowest = (cursor + 2) * ROW_HEIGHT - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), (cursor - 1) * ROW_HEIGHT);
    setTop(element.scrollTop);
  }, [cursor, height]);

  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - 4);
  const count = Math.min(length + 1 - first, Math.ceil(height / ROW_HEIGHT) + 8);
  const row = (number: number): VNode => {
    const step = history.steps[number - 1];
    const isRepeated = number > (witness?.repeatsFrom ?? Infinity);
    return (
      <div
        key={number}
        role="option"
        class={`list-item step ${isRepeated ? "repeated" : ""} ${number > cursor ? "muted" : ""}`}
        style={{ top: `${number * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
        aria-current={number === cursor}
        aria-selected={number === cursor}
        title={step && changesText(step)}
        onClick={() => seek(() => number)}
      >
        <span class="hint numeric" style={{ width: `${grouped(length).length}ch` }}>
          {grouped(number)}
        </span>
        <span class="grow truncate">
          {step?.transition ?? "Initial marking"} {step?.binding && <code class="muted">{step.binding}</code>}
        </span>
        {step?.time !== undefined && <span class="hint numeric">{timeText(step.time)}</span>}
        {number - 1 === witness?.repeatsFrom && (
          <span class="badge tone-warn">
            <Repeat size={11} /> Loop
          </span>
        )}
      </div>
    );
  };
  return (
    <div
      ref={list}
      class="play-list history"
      role="listbox"
      aria-label="History"
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <div style={{ height: `${(length + 1) * ROW_HEIGHT}px` }}>
        {Array.from({ length: count }, (_, offset) => row(first + offset))}
      </div>
    </div>
  );
}
