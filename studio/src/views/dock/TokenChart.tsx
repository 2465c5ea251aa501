/** The run of the token game as waveforms, with a lane for each place. */

import { computed } from "@preact/signals";
import { ChartLine, Play, X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { showView, theme } from "../../store/layout";
import { Button, EmptyState, IconButton } from "../../ui";
import { useGame, type Game } from "../game/game";
import { play, seek } from "../game/player";
import { placeNames } from "../shared/model";
import { useSize } from "../shared/useSize";
import { grouped } from "../shared/words";
import { chartedPlaces, chartPlace, dropPlace, moment, sample } from "./chart";

const AXIS_HEIGHT = 24;
const LEAST_LANE_HEIGHT = 28;
const SIDE_PADDING = 16;
/** The room above and below a lane's curve, as a part of its height. */
const LANE_MARGIN = 0.2;
const MOST_OFFERED = 2000;
const WHOLE_TICKS = [1, 10, 100, 1000, 10_000].flatMap((power) => [power, 2 * power, 5 * power]);

const offered = computed(() =>
  placeNames.value.slice(0, MOST_OFFERED).map((name) => <option value={name}>{name}</option>),
);

/** A canvas knows no CSS variables. */
function resolved(element: HTMLElement, variable: string): string {
  element.style.color = `var(${variable})`;
  return getComputedStyle(element).color;
}

function options(element: HTMLElement, lanes: number, isTimed: boolean): Omit<uPlot.Options, "width" | "height"> {
  const [stroke, fill, grid, text] = ["--accent", "--accent-soft", "--border", "--text-muted"].map((name) =>
    resolved(element, name),
  );
  const keys = Array.from({ length: lanes }, (_, lane) => `lane${lane}`);
  // All lanes share the plot: each scale puts its counts into a band of its own.
  const scale = (lane: number): uPlot.Scale => ({
    range: (_plot, _least, most) => {
      const band = Math.max(1, most) / (1 - 2 * LANE_MARGIN);
      return [-(lanes - 1 - lane + LANE_MARGIN) * band, (lane + 1 - LANE_MARGIN) * band];
    },
  });
  const paths = uPlot.paths.stepped!({ align: 1 });
  const font = `11px ${getComputedStyle(element).fontFamily}`;
  return {
    padding: [0, SIDE_PADDING, 0, SIDE_PADDING],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: (_plot, _least, most) => [0, most || 1] },
      ...Object.fromEntries(keys.map((key, lane) => [key, scale(lane)])),
    },
    axes: [
      {
        size: AXIS_HEIGHT,
        stroke: text,
        font,
        space: 70,
        grid: { stroke: grid, width: 1 },
        ticks: { show: false },
        ...(isTimed ? {} : { incrs: WHOLE_TICKS }),
      },
    ],
    series: [{}, ...keys.map((key) => ({ scale: key, stroke, fill, width: 1.5, paths, points: { show: false } }))],
  };
}

function Lanes({ game, places }: { game: Game; places: string[] }): VNode {
  const { history, cursor, length, marking } = game;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const { width, height } = useSize(holder);
  const isTimed = history.steps.at(-1)?.time !== undefined;
  const samples = useMemo(() => sample(history, places), [history.steps.at(-1), places.join("\n")]);

  const shape = [places.length, isTimed, theme.value, width, height];
  useLayoutEffect(() => {
    if (!width) return;
    const element = holder.current!;
    const made = (plot.current = new uPlot(
      { ...options(element, places.length, isTimed), width, height },
      [[]],
      element,
    ));
    return () => made.destroy();
  }, shape);
  useLayoutEffect(() => {
    if (width) plot.current?.setData([samples.steps.map((step) => moment(history, step)), ...samples.counts]);
  }, [samples, ...shape]);

  const visit = (): void => {
    const step = samples.steps[plot.current?.cursor.idx ?? -1];
    if (step === undefined) return;
    showView("play");
    seek(() => step);
  };
  const progress = moment(history, cursor) / (moment(history, length) || 1);
  return (
    <div class="chart" style={{ minHeight: `${places.length * LEAST_LANE_HEIGHT + AXIS_HEIGHT}px` }}>
      <div class="chart-labels">
        {places.map((place, lane) => (
          <div key={place} class="row" role="group" aria-label={place}>
            <span class="grow truncate" title={place}>
              {place}
            </span>
            <strong class="numeric">{grouped(marking.get(place)?.count ?? 0)}</strong>
            <span class="hint numeric">max {grouped(Math.max(...samples.counts[lane]!))}</span>
            <IconButton icon={X} label={`Remove ${place}`} onClick={() => dropPlace(place)} />
          </div>
        ))}
        <span class="hint" style={{ height: `${AXIS_HEIGHT}px` }}>
          {isTimed ? "Time" : "Step"}
        </span>
      </div>
      <div class="chart-plot" onClick={visit}>
        <div ref={holder} />
        <span
          class="chart-cursor"
          style={{ left: `${SIDE_PADDING + progress * (width - 2 * SIDE_PADDING)}px`, bottom: `${AXIS_HEIGHT}px` }}
        />
      </div>
    </div>
  );
}

export function TokenChart(): VNode {
  const game = useGame();
  if (!game?.length) {
    return (
      <EmptyState icon={ChartLine} title="Nothing has fired yet">
        <p>The chart follows the token game, with a lane for each place.</p>
        <Button icon={Play} onClick={() => (showView("play"), void play())}>
          Start a run
        </Button>
      </EmptyState>
    );
  }
  const places = chartedPlaces(game.history);
  const add = ({ currentTarget }: { currentTarget: HTMLSelectElement }): void => {
    chartPlace(currentTarget.value);
    currentTarget.selectedIndex = 0;
  };
  return (
    <>
      <div class="dock-bar">
        <select class="input" aria-label="Add a place" onChange={add}>
          <option hidden>Add a place…</option>
          {offered.value}
        </select>
        <span class="grow hint truncate">Click the chart to go to that moment.</span>
      </div>
      <div class="dock-scroll">{places.length > 0 && <Lanes game={game} places={places} />}</div>
    </>
  );
}
