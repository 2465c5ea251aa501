import type { VNode } from "preact";
import type { Timing, Transition } from "../api";
import { ChoiceField, MIXED, NumberField, shared } from "./fields";

const KINDS = [
  [undefined, "None"],
  ["immediate", "Immediate"],
  ["delay", "Fixed delay"],
  ["interval", "Interval"],
  ["exponential", "Exponential"],
] as const;

const DEFAULTS: Record<Timing["kind"], Timing> = {
  immediate: { kind: "immediate", weight: 1 },
  delay: { kind: "delay", delay: 1 },
  interval: { kind: "interval", earliest: 0, latest: 1 },
  exponential: { kind: "exponential", rate: 1, servers: 1 },
};

const BOUNDS = [
  [false, "Included"],
  [true, "Left out"],
] as const;

/** The settings of all kinds of timing. */
type Settings = Partial<
  Omit<Timing & { kind: "interval" }, "kind"> & Record<"weight" | "delay" | "rate" | "servers", number>
>;

interface Props {
  transitions: Transition[];
  change: (field: string, timing: (old: Timing | undefined) => Timing | undefined) => void;
}

export function TimingFields({ transitions, change }: Props): VNode {
  const kind = shared(transitions, ({ timing }) => timing?.kind);
  const read = <K extends keyof Settings>(key: K): Settings[K] | typeof MIXED =>
    shared(transitions, ({ timing }) => (timing as Settings)[key]);
  const set = (key: keyof Settings) => (value?: number | boolean) =>
    change(key, (old) => old && { ...old, [key]: value });
  const bound = (key: "openStart" | "openEnd", label: string): VNode => (
    <ChoiceField<boolean> label={label} value={read(key) ?? false} options={BOUNDS} onChange={set(key)} />
  );
  return (
    <>
      <ChoiceField<Timing["kind"] | undefined>
        label="Timing"
        value={kind}
        options={KINDS}
        onChange={(kind) => change("timing", () => kind && DEFAULTS[kind])}
      />
      {kind === "immediate" && (
        <NumberField
          label="Weight"
          kind="rate"
          value={read("weight")}
          onChange={set("weight")}
          hint="Its share of the chance among immediate transitions, which outrank all others."
        />
      )}
      {kind === "delay" && <NumberField label="Delay" kind="time" value={read("delay")} onChange={set("delay")} />}
      {kind === "interval" && (
        <>
          <NumberField label="Earliest" kind="time" value={read("earliest")} onChange={set("earliest")} />
          <NumberField
            label="Latest"
            kind="time"
            empty="No deadline"
            value={read("latest")}
            onChange={set("latest")}
            onEmpty={set("latest")}
          />
          {bound("openStart", "Lower end")}
          {read("latest") !== undefined && bound("openEnd", "Upper end")}
        </>
      )}
      {kind === "exponential" && (
        <>
          <NumberField label="Rate" kind="rate" value={read("rate")} onChange={set("rate")} />
          <NumberField
            label="Servers"
            least={1}
            empty="Unlimited"
            value={read("servers")}
            onChange={set("servers")}
            onEmpty={set("servers")}
          />
        </>
      )}
    </>
  );
}
