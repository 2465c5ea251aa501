import { signal } from "@preact/signals";
import { ArrowLeft, CornerDownRight, Play } from "lucide-preact";
import type { VNode } from "preact";
import { showView } from "../../store/layout";
import { Badge, IconButton, Notice, Segmented } from "../../ui";
import { Failure } from "../shared/JobStatus";
import { NeedsModel } from "../shared/model";
import { Paged } from "../shared/Paged";
import { isInSpotlight, lightsOf, toggleSpotlight } from "../shared/spotlight";
import { counted, grouped, Prose, stepText, tokensText } from "../shared/words";
import { blocked, lackLights, lackText, type Blocked } from "./deadlock";
import { failure, fire, lastPosition, useGame, type Game } from "./game";
import type { Witness } from "./history";
import { HistoryList } from "./HistoryList";
import { NodePopover } from "./NodePopover";
import { pause } from "./player";
import { Transport } from "./Transport";
import "./game.css";

const RECORDS = [
  { value: "history", label: "History" },
  { value: "marking", label: "Marking" },
];
const record = signal("history");

function WitnessBanner({ witness, length }: { witness: Witness; length: number }): VNode {
  const { kind, title, from, repeatsFrom, grows } = witness;
  const repeated =
    repeatsFrom === length - 1 ? `step ${length} repeats` : `steps ${repeatsFrom! + 1} to ${length} repeat`;
  return (
    <div class="row witness" role="note">
      {from && <IconButton icon={ArrowLeft} label="Back to the results" onClick={() => showView(from)} />}
      <div class="grow">
        <div class="witness-title" title={title}>
          {kind} <strong>{title}</strong>
        </div>
        <div class="hint">
          {length ? counted(length, "step") : "The initial marking shows it"}
          {repeatsFrom !== undefined && `; ${repeated} for ever${grows ? ", with more tokens each time" : ""}`}
        </div>
      </div>
    </div>
  );
}

function Deadlock({ all }: { all: Blocked[] }): VNode {
  return (
    <section class="play-part" aria-label="Dead marking">
      <header>
        <h3 class="grow">Nothing can fire</h3>
        <Badge tone="bad">Dead marking</Badge>
      </header>
      <div class="play-list">
        {!all.length && <p class="hint">The net has no transitions.</p>}
        <Paged items={all}>
          {(one) => (
            <button
              type="button"
              class={`list-item blocked ${one.isAwaited ? "awaited" : ""}`}
              aria-current={isInSpotlight(one)}
              onClick={() => toggleSpotlight(one, new Map(lackLights(one)))}
            >
              <strong class="truncate">{one.transition}</strong>
              {one.lacks.slice(0, 5).map((lack) => (
                <span class="hint">
                  <Prose text={lackText(lack)} />
                </span>
              ))}
              {one.lacks.length > 5 && <span class="hint">and {grouped(one.lacks.length - 5)} more</span>}
            </button>
          )}
        </Paged>
      </div>
    </section>
  );
}

function Moves(): VNode {
  const { moves = [], omitted = 0, rejected } = lastPosition.value ?? {};
  return (
    <section class="play-part" aria-label="Enabled">
      <header>
        <h3>Enabled</h3>
        <span class="grow hint numeric">{grouped(moves.length + omitted)}</span>
        <span class="hint">Click one, here or on the net</span>
      </header>
      <div class="play-list">
        {rejected && <Notice tone="bad">The model rejects this marking.</Notice>}
        <Paged items={moves}>
          {(move) => (
            <button
              type="button"
              class="list-item move"
              title={move.error ?? stepText(move)}
              onClick={() => (pause(), fire(move))}
            >
              <CornerDownRight size={14} />
              <span class="grow truncate">
                {move.transition} {move.binding && <code class="muted">{move.binding}</code>}
              </span>
              {move.error !== undefined && <Badge tone="bad">Fails</Badge>}
            </button>
          )}
        </Paged>
        {omitted > 0 && <p class="hint">{grouped(omitted)} more are not listed. Random play takes them too.</p>}
      </div>
    </section>
  );
}

function MarkingList({ game }: { game: Game }): VNode {
  const places = [...game.marking].sort(([a], [b]) => (a < b ? -1 : 1));
  return (
    <div class="play-list">
      {!places.length && <p class="hint">No place has a token.</p>}
      <Paged items={places}>
        {([place, holding]) => (
          <button
            type="button"
            class="list-item holding"
            aria-current={isInSpotlight(`place ${place}`)}
            onClick={() => toggleSpotlight(`place ${place}`, lightsOf([place], "accent"))}
          >
            <span class="truncate">{place}</span>
            <code>{tokensText(holding)}</code>
          </button>
        )}
      </Paged>
    </div>
  );
}

function Playing(): VNode {
  const game = useGame();
  return (
    <div class="play-panel" aria-busy={!game}>
      {game?.witness && <WitnessBanner witness={game.witness} length={game.length} />}
      <div class="section">
        <Transport game={game} />
        {failure.value && <Failure error={failure.value} />}
      </div>
      {blocked.value ? <Deadlock all={blocked.value} /> : <Moves />}
      <section class="play-part" aria-label="Run">
        <header>
          <Segmented label="Run" options={RECORDS} value={record.value} onChange={(value) => (record.value = value)} />
        </header>
        {game && (record.value === "history" ? <HistoryList game={game} /> : <MarkingList game={game} />)}
      </section>
      <NodePopover />
    </div>
  );
}

export function PlayPanel(): VNode {
  return (
    <div class="view-panel play">
      <NeedsModel
        icon={Play}
        purpose="Then fire its transitions here, by hand or at random, and watch the tokens move."
      >
        <Playing />
      </NeedsModel>
    </div>
  );
}
