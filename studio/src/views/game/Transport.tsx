import { Clock, Dices, Pause, Play, RotateCcw, StepBack, StepForward } from "lucide-preact";
import type { VNode } from "preact";
import { net } from "../../store/document";
import { compiled, shownPage } from "../../store/model";
import { Button, IconButton, Segmented } from "../../ui";
import { ModelOptions } from "../shared/model";
import { grouped, timeText } from "../shared/words";
import { follows, position, type Game } from "./game";
import { isPlaying, pause, play, prefersTimed, replay, restart, seek, speed, SPEEDS, stepForward } from "./player";

const MODES = [
  { value: true, label: "Timed", icon: Clock },
  { value: false, label: "Random", icon: Dices },
];

function chooseMode(isTimed: boolean): void {
  prefersTimed.value = isTimed;
  restart();
}

/** The game's controls. */
export function Transport({ game }: { game: Game | null }): VNode {
  const { cursor = 0, length = 0, history } = game ?? {};
  const time = history?.steps[cursor - 1]?.time;
  const isOver = cursor === length && !!position.value && !position.value.moves.length;
  const isTimed = compiled.value?.isTimed;
  return (
    <>
      <div class="row transport">
        {isPlaying.value ? (
          <Button kind="primary" icon={Pause} onClick={pause}>
            Pause
          </Button>
        ) : (
          <Button kind="primary" icon={Play} disabled={isOver && !length} onClick={isOver ? replay : () => void play()}>
            {isOver && length ? "Replay" : "Run"}
          </Button>
        )}
        <IconButton icon={StepBack} label="Step back" disabled={!cursor} onClick={() => seek((at) => at - 1)} />
        <IconButton icon={StepForward} label="Step forward" disabled={isOver} onClick={stepForward} />
        <IconButton icon={RotateCcw} label="Start over" disabled={!length} onClick={restart} />
        <output class="grow hint numeric" aria-live="off">
          <span>
            Step {grouped(cursor)}
            {cursor < length && ` of ${grouped(length)}`}
          </span>
          {time !== undefined && <span>time {timeText(time)}</span>}
        </output>
      </div>
      <label class="slider">
        <span>Position</span>
        <input
          type="range"
          max={length}
          value={cursor}
          disabled={!length}
          onInput={({ currentTarget: { valueAsNumber } }) => seek(() => valueAsNumber)}
        />
      </label>
      <label class="slider">
        <span>Speed</span>
        <input
          type="range"
          aria-label="Speed"
          aria-valuetext={`${speed.value} steps a second`}
          max={SPEEDS.length - 1}
          value={SPEEDS.indexOf(speed.value)}
          onInput={({ currentTarget }) => (speed.value = SPEEDS[currentTarget.valueAsNumber]!)}
        />
        <span class="numeric">{grouped(speed.value)} / s</span>
      </label>
      <div class="row play-options">
        {isTimed && <Segmented label="Way to play" options={MODES} value={prefersTimed.value} onChange={chooseMode} />}
        <ModelOptions />
        {shownPage.value && (
          <label class="row">
            <input type="checkbox" checked={follows.value} onChange={() => (follows.value = !follows.value)} />
            {net.value?.pages[0]?.instances.length ? "Follow tokens into subpages" : "Follow tokens"}
          </label>
        )}
      </div>
      {isTimed && prefersTimed.value && length > 0 && history?.seed === undefined && !game?.witness && (
        <p class="hint">After a step by hand, the run goes on at random. Start over for a timed one.</p>
      )}
    </>
  );
}
