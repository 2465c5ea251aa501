/** Decides what the drawn net shows: the token game while its panel is open, and over that whatever is in the spotlight. */

import { computed, effect } from "@preact/signals";
import { sideView } from "../store/layout";
import { overlay, type Light, type Overlay } from "../store/overlay";
import { deadlockLights } from "./game/deadlock";
import { clickNode, game, lastPosition } from "./game/game";
import { spotlight } from "./shared/spotlight";

const witness = computed(() => game.value?.witness);

const loopLights = computed(() => {
  const steps = witness.value?.repeatsFrom === undefined ? [] : game.peek()?.history.steps;
  const repeated = steps?.slice(witness.value?.repeatsFrom) ?? [];
  return new Map<string, Light>(repeated.map(({ transition }) => [transition, { tone: "warn", badge: "loop" }]));
});

const enabled = computed(() => new Set(lastPosition.value?.moves.map(({ transition }) => transition)));

function gameOverlay(): Overlay | null {
  if (sideView.value !== "play" || !game.value) return null;
  const lit = deadlockLights.value ?? loopLights.value;
  return { marking: game.value.marking, enabled: enabled.value, lit, onNodeClick: clickNode };
}

effect(() => {
  const [played, lit] = [gameOverlay(), spotlight.value?.lit];
  overlay.value = lit ? { ...played, lit, dimOthers: true } : played;
});
