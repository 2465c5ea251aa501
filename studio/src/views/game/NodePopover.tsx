import { ChartLine } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Move } from "../../api";
import { Badge, Button } from "../../ui";
import { chartPlace } from "../dock/chart";
import { Paged } from "../shared/Paged";
import { counted, Prose } from "../shared/words";
import { lackText } from "./deadlock";
import { fire, question, type Question } from "./game";

const MARGIN = 12;
const FEWEST_FILTERED = 8;

function Bindings({ moves }: { moves: Move[] }): VNode {
  const [filter, setFilter] = useState("");
  const compact = (text = ""): string => text.replaceAll(" ", "");
  const matching = moves.filter(({ binding }) => compact(binding).includes(compact(filter)));
  return (
    <>
      <p class="hint">Choose one of {counted(moves.length, "binding")}</p>
      {moves.length >= FEWEST_FILTERED && (
        <input
          class="input"
          aria-label="Filter bindings"
          placeholder={`Filter, as in ${moves[0]?.binding?.split(",")[0]}`}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      )}
      <div class="rows">
        <Paged items={matching}>
          {(move) => (
            <button type="button" class="list-item" title={move.error} onClick={() => fire(move)}>
              <code class="grow">{move.binding}</code>
              {move.error !== undefined && <Badge tone="bad">Fails</Badge>}
            </button>
          )}
        </Paged>
      </div>
    </>
  );
}

function Answer({ asked }: { asked: Question }): VNode {
  if ("moves" in asked) return <Bindings moves={asked.moves} />;
  if ("lacks" in asked) {
    return (
      <>
        <p class="hint">It cannot fire now.</p>
        <Paged items={asked.lacks}>
          {(lack) => (
            <p>
              <Prose text={lackText(lack)} />
            </p>
          )}
        </Paged>
      </>
    );
  }
  const chart = (): void => {
    chartPlace(asked.name);
    question.value = null;
  };
  return (
    <>
      <p class="hint">{counted(asked.tokens?.count ?? 0, "token")}</p>
      {asked.tokens?.text && <code>{asked.tokens.text}</code>}
      <Button icon={ChartLine} onClick={chart}>
        Chart over time
      </Button>
    </>
  );
}

function Popover({ asked }: { asked: Question }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const close = (): void => void (question.peek() === asked && (question.value = null));
  const onKeyDown = (event: KeyboardEvent): void => {
    event.stopPropagation();
    if (event.key === "Escape") close();
  };
  useLayoutEffect(() => {
    const element = box.current!;
    element.showPopover();
    element.style.left = `${Math.min(asked.at.x + MARGIN, innerWidth - element.offsetWidth - MARGIN)}px`;
    element.style.top = `${Math.min(asked.at.y + MARGIN, innerHeight - element.offsetHeight - MARGIN)}px`;
    (element.querySelector<HTMLElement>("input, button") ?? element).focus();
    const onPress = ({ target }: Event): void => void (element.contains(target as Node) || close());
    addEventListener("pointerdown", onPress, true);
    return () => {
      removeEventListener("pointerdown", onPress, true);
      close();
    };
  }, [asked]);
  return (
    <div
      ref={box}
      // An automatic one would be closed by the very click that opens it.
      popover="manual"
      class="node-popover"
      role="dialog"
      aria-label={asked.name}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <strong>{asked.name}</strong>
      <Answer asked={asked} />
    </div>
  );
}

/** Beside a clicked node: its bindings, what it lacks, or its tokens. */
export function NodePopover(): VNode | null {
  return question.value && <Popover key={question.value} asked={question.value} />;
}
