/** The settings of the selected places, transitions, arcs and instances. A field changes all of its kind at once. */

import { Minus, Plus, X } from "lucide-preact";
import type { VNode } from "preact";
import type { Arc, ArcKind, Instance, Page, Place, Port, Transition } from "../api";
import { portsOf } from "../canvas/figures";
import { changeAmounts, enterInstance } from "../edits/actions";
import { connectionOf, keepConnections, update, updateNodes, type Parts } from "../edits/nodes";
import { commit, editPage, net, withPage } from "../store/document";
import { Button, Field, IconButton, Section } from "../ui";
import { ChoiceField, NameField, NumberField, shared } from "./fields";
import { FinalFields } from "./FinalMarkings";
import { TimingFields } from "./TimingFields";

const PORTS = [
  [undefined, "No"],
  ["in", "Input"],
  ["out", "Output"],
] as const;

const ARC_KINDS = [
  ["input", "Input"],
  ["output", "Output"],
  ["read", "Read"],
  ["inhibitor", "Inhibitor"],
  ["reset", "Reset"],
] as const;

const ARC_HINTS: Record<ArcKind, string> = {
  input: "Firing takes this many tokens from the place.",
  output: "Firing puts this many tokens on the place.",
  read: "The place must hold this many tokens, and keeps them.",
  inhibitor: "The place must hold fewer tokens than this.",
  reset: "Firing empties the place.",
};

const titled = (kind: string, count: number): string => (count === 1 ? kind : `${count} ${kind.toLowerCase()}s`);

function changer<K extends keyof Parts>(kind: K, parts: readonly Parts[K][]) {
  const ids = parts.map(({ id }) => id);
  return (field: string, change: (part: Parts[K]) => Partial<Parts[K]>): void =>
    editPage((page) => update(page, kind, ids, change), `${field} ${ids.join()}`);
}

function Name({ nodes: [node, ...others] }: { nodes: readonly { id: string; name: string }[] }): VNode | null {
  if (!node || others.length) return null;
  const rename = (name: string): void =>
    editPage((page) => updateNodes(page, [node.id], () => ({ name })), `name ${node.id}`);
  return <NameField name={node.name} onChange={rename} />;
}

function PortField({
  page,
  kind,
  nodes,
}: {
  page: Page;
  kind: "places" | "transitions";
  nodes: (Place | Transition)[];
}): VNode | null {
  const document = net.value;
  const port = shared(nodes, ({ port }) => port);
  if (!document || (page === document.pages[0] && !port)) return null;
  const ids = nodes.map(({ id }) => id);
  const set = (port: Port | undefined): void => {
    const changed = withPage(
      document,
      update(page, kind, ids, () => ({ port })),
    );
    const loosen = (instance: Instance): Instance =>
      instance.page === page.id ? keepConnections(instance, (id) => !ids.includes(id)) : instance;
    commit(
      port
        ? changed
        : { ...changed, pages: changed.pages.map((outer) => ({ ...outer, instances: outer.instances.map(loosen) })) },
    );
  };
  const hint = port
    ? "It stands for the node that each instance is connected to, with that node's settings."
    : undefined;
  return <ChoiceField<Port | undefined> label="Port" value={port} options={PORTS} hint={hint} onChange={set} />;
}

export function Places({ page, places }: { page: Page; places: Place[] }): VNode {
  const own = places.filter(({ port }) => !port);
  const change = changer("places", own);
  const setCapacity = (capacity?: number): void => change("capacity", () => ({ capacity }));
  return (
    <Section title={titled("Place", places.length)}>
      <Name nodes={places} />
      {own.length > 0 && (
        <>
          <div class="stepper">
            <NumberField
              label="Tokens"
              value={shared(own, ({ tokens }) => tokens)}
              onChange={(tokens) => change("tokens", () => ({ tokens }))}
            />
            <IconButton
              icon={Minus}
              label="Remove a token"
              shortcut="-"
              onClick={() => changeAmounts((old) => old - 1)}
            />
            <IconButton icon={Plus} label="Add a token" shortcut="+" onClick={() => changeAmounts((old) => old + 1)} />
          </div>
          <NumberField
            label="Capacity"
            empty="Unlimited"
            value={shared(own, ({ capacity }) => capacity)}
            onChange={setCapacity}
            onEmpty={setCapacity}
          />
          <FinalFields places={own} change={change} />
        </>
      )}
      <PortField page={page} kind="places" nodes={places} />
    </Section>
  );
}

export function Transitions({ page, transitions }: { page: Page; transitions: Transition[] }): VNode {
  const own = transitions.filter(({ port }) => !port);
  const change = changer("transitions", own);
  const setPriority = (priority?: number): void => change("priority", () => ({ priority: priority || undefined }));
  const outranked = own.length === 1 ? page.transitions.filter(({ id }) => own[0]?.outranks?.includes(id)) : [];
  return (
    <Section title={titled("Transition", transitions.length)}>
      <Name nodes={transitions} />
      {own.length > 0 && (
        <>
          <NumberField
            label="Priority"
            empty="0"
            value={shared(own, ({ priority }) => priority)}
            onChange={setPriority}
            onEmpty={setPriority}
            hint="It fires only if none with a higher one is enabled."
          />
          {outranked.length > 0 && (
            <Field label="Outranks">
              <div class="row">
                <span class="grow">{outranked.map(({ name }) => name).join(", ")}</span>
                <IconButton
                  icon={X}
                  label="Outrank none of them"
                  onClick={() => change("outranks", () => ({ outranks: undefined }))}
                />
              </div>
            </Field>
          )}
          <TimingFields
            transitions={own}
            change={(field, timing) => change(field, (old) => ({ timing: timing(old.timing) }))}
          />
        </>
      )}
      <PortField page={page} kind="transitions" nodes={transitions} />
    </Section>
  );
}

export function Arcs({ arcs }: { arcs: Arc[] }): VNode {
  const change = changer("arcs", arcs);
  const kind = shared(arcs, ({ kind }) => kind);
  const hint = typeof kind === "string" ? ARC_HINTS[kind] : undefined;
  const setKind = (kind: ArcKind): void =>
    change("kind", (arc) => ({
      kind,
      bends: (kind === "output") === (arc.kind === "output") ? arc.bends : arc.bends?.toReversed(),
    }));
  return (
    <Section title={titled("Arc", arcs.length)}>
      <ChoiceField<ArcKind>
        label="Kind"
        value={kind}
        options={ARC_KINDS}
        hint={kind === "reset" ? hint : undefined}
        onChange={setKind}
      />
      {kind !== "reset" && (
        <NumberField
          label="Weight"
          least={1}
          hint={hint}
          value={shared(arcs, ({ weight }) => weight)}
          onChange={(weight) => change("weight", () => ({ weight }))}
        />
      )}
    </Section>
  );
}

export function InstanceSettings({ page, instance }: { page: Page; instance: Instance }): VNode {
  const inner = net.value?.pages.find(({ id }) => id === instance.page);
  const ports = portsOf(inner);
  const connect = (port: string, node: string | undefined): void =>
    editPage((page) =>
      update(page, "instances", [instance.id], (old) =>
        node === undefined
          ? keepConnections(old, (id) => id !== port)
          : { connections: { ...old.connections, [port]: node } },
      ),
    );
  return (
    <>
      <Section title={`Instance of ${inner?.name ?? "a missing page"}`}>
        <Name nodes={[instance]} />
        {inner && <Button onClick={() => enterInstance(instance.id)}>Look inside</Button>}
      </Section>
      <Section title="Ports">
        {!ports.length && <p class="faint">Its page has none. Select a node there, and set Port to Input or Output.</p>}
        {ports.map((port) => {
          const nodes = ("tokens" in port ? page.places : page.transitions).map(({ id, name }) => [id, name] as const);
          return (
            <ChoiceField<string | undefined>
              key={port.id}
              label={port.name}
              value={connectionOf(instance, port.id)}
              options={[[undefined, "Not connected"], ...nodes]}
              onChange={(node) => connect(port.id, node)}
            />
          );
        })}
      </Section>
    </>
  );
}
