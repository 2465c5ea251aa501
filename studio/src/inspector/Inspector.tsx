/** The "Design" tab: the settings of the selection, or else of the document, and the model's problems. */

import { CircleAlert, TriangleAlert } from "lucide-preact";
import type { VNode } from "preact";
import type { Diagnostic, Page } from "../api";
import { showOnPage } from "../edits/actions";
import { nodesOf } from "../edits/nodes";
import { CommandButton, COMMANDS, LabelledCommand } from "../shell/commands";

import { commit, editPage, openDocument, openPage, origin, selection } from "../store/document";
import { diagnostics, lastValid, shownPage } from "../store/model";
import { Button, Notice, Section } from "../ui";
import { Prose } from "../views/shared/words";
import { NameField } from "./fields";
import { FinalMarkings } from "./FinalMarkings";
import { Arcs, InstanceSettings, Places, Transitions } from "./parts";

const MOST_PROBLEMS = 50;

function Problems({ title, problems }: { title: string; problems: readonly Diagnostic[] }): VNode | null {
  if (!problems.length) return null;
  return (
    <Section title={title}>
      <div>
        {problems.slice(0, MOST_PROBLEMS).map(({ severity, message, help, page, node, file, line }) => (
          <button
            type="button"
            class={`list-item problem tone-${severity === "error" ? "bad" : "warn"}`}
            onClick={() => page !== undefined && showOnPage(page, node)}
          >
            {severity === "error" ? <CircleAlert size={15} /> : <TriangleAlert size={15} />}
            <span class="grow">
              <Prose text={message} />
              {help && (
                <small class="muted">
                  <Prose text={help} />
                </small>
              )}
              {line && (
                <small class="muted">
                  {file ? `${file}, line` : "Line"} {line}
                </small>
              )}
            </span>
          </button>
        ))}
      </div>
      {problems.length > MOST_PROBLEMS && <p class="faint">And {problems.length - MOST_PROBLEMS} more.</p>}
    </Section>
  );
}

function DocumentSettings(): VNode {
  const [document, page, compiled] = [openDocument.value, openPage.value, lastValid.value];
  const hasErrors = diagnostics.value.some(({ severity }) => severity === "error");
  const isFlat = document.kind !== "net" || document.pages.length === 1;
  return (
    <>
      <Section title={document.kind === "text" && document.language === "prog" ? "Program" : "Net"}>
        {document.kind === "net" && (
          <NameField name={document.name} onChange={(name) => commit({ ...document, name }, "net name")} />
        )}
        {compiled && (document.kind === "text" || !hasErrors) && (
          <div class="counts">
            <div>
              <strong>{compiled.placeCount.toLocaleString("en")}</strong> {isFlat ? "places" : "places in all"}
            </div>
            <div>
              <strong>{compiled.transitionCount.toLocaleString("en")}</strong>{" "}
              {isFlat ? "transitions" : "transitions in all"}
            </div>
          </div>
        )}
        {document.kind === "fixed" && <Notice>{document.reason}</Notice>}
        {document.kind === "text" && <p class="faint">The drawing follows the text as you type.</p>}
        {document.kind === "net" && document.unfollowedTime !== undefined && (
          <Notice tone="warn">
            <div class="stack">
              <span>The file has time constraints that netfold does not follow: {document.unfollowedTime}.</span>
              <Button onClick={() => commit({ ...document, unfollowedTime: undefined })}>Drop them</Button>
            </div>
          </Notice>
        )}
        {page && isFlat && nodesOf(page).length > 0 && (
          <p class="faint">Select a place, a transition or an arc to change it.</p>
        )}
      </Section>
      {document.kind === "net" && <FinalMarkings document={document} />}
      {page && !isFlat && (
        <Section title="Page">
          <NameField
            label="Page name"
            name={page.name}
            onChange={(name) => editPage((page) => ({ ...page, name }), `name ${page.id}`)}
          />
        </Section>
      )}
    </>
  );
}

/** What a text or a coloured model says about one of its nodes. */
function Declaration({ page, id }: { page: Page; id: string }): VNode {
  const notes = lastValid.value?.notes ?? {};
  const { text, marking, line } = Object.hasOwn(notes, id) ? notes[id]! : {};
  return (
    <Section title={nodesOf(page).find((node) => node.id === id)?.name ?? "Arc"}>
      {text && <code>{text}</code>}
      {marking && (
        <p>
          Holds <code>{marking}</code> at first.
        </p>
      )}
      {line && <p class="faint">Declared on line {line}.</p>}
    </Section>
  );
}

function SelectionSettings({ page }: { page: Page }): VNode {
  const chosen = new Set(selection.value);
  const among = <T extends { id: string }>(parts: T[]): T[] => parts.filter(({ id }) => chosen.has(id));
  const [places, transitions, arcs, instances] = [
    among(page.places),
    among(page.transitions),
    among(page.arcs),
    among(page.instances),
  ];
  const { alignRow, alignColumn, spreadRow, spreadColumn, group, duplicate, straighten, remove } = COMMANDS;
  const nodeCount = places.length + transitions.length + instances.length;
  const commands = nodeCount ? [group, duplicate, remove] : arcs.length ? [straighten, remove] : [remove];
  return (
    <>
      {places.length > 0 && <Places page={page} places={places} />}
      {transitions.length > 0 && <Transitions page={page} transitions={transitions} />}
      {arcs.length > 0 && <Arcs arcs={arcs} />}
      {instances.length === 1 && chosen.size === 1 && <InstanceSettings page={page} instance={instances[0]!} />}
      {!nodeCount && !arcs.length && (
        <Section title="Connection">
          <p class="faint">The port and the node are one and the same in the flat net.</p>
        </Section>
      )}
      <Section>
        {nodeCount > 1 && (
          <div class="row">
            <span class="muted grow">Arrange</span>
            {[alignRow, alignColumn, spreadRow, spreadColumn].map((command) => (
              <CommandButton command={command} />
            ))}
          </div>
        )}
        <div class="selection-commands">
          {commands.map((command) => (
            <LabelledCommand command={command} />
          ))}
        </div>
      </Section>
    </>
  );
}

export function Inspector(): VNode {
  const [page, ids] = [shownPage.value, selection.value];
  const [first] = ids;
  return (
    <div class="inspector" key={ids.join()}>
      {!page || first === undefined ? (
        <DocumentSettings />
      ) : openPage.value ? (
        <SelectionSettings page={page} />
      ) : (
        <Declaration page={page} id={first} />
      )}
      <Problems title="Problems" problems={diagnostics.value} />
      {!ids.length && <Problems title="Noted on opening" problems={origin.value.warnings ?? []} />}
    </div>
  );
}
