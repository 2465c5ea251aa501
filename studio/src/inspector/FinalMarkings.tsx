/** The markings in which a run may end: a field for each at a place, and their list in the document's settings. */

import { X } from "lucide-preact";
import type { VNode } from "preact";
import type { NetDocument, Page, Place } from "../api";
import { commit, net } from "../store/document";
import { IconButton, Section } from "../ui";
import { Paged } from "../views/shared/Paged";
import { listed } from "../views/shared/words";
import { NumberField, shared } from "./fields";

const ownPlaces = (page: Page): Place[] => page.places.filter(({ port }) => !port);
const indices = (length: number): number[] => Array.from({ length }, (_, index) => index);

function markingCount(document: NetDocument | null): number {
  return (document?.pages ?? []).flatMap(ownPlaces).reduce((most, { final = [] }) => Math.max(most, final.length), 0);
}

function trimmed(final: number[]): number[] | undefined {
  const length = final.findLastIndex((tokens) => tokens > 0) + 1;
  return length ? final.slice(0, length) : undefined;
}

interface FieldsProps {
  places: readonly Place[];
  change: (field: string, change: (place: Place) => Partial<Place>) => void;
}

/** One field more than there are final markings, which starts another. */
export function FinalFields({ places, change }: FieldsProps): VNode {
  const count = markingCount(net.value);
  const field = (index: number): VNode => {
    const set = (tokens = 0): void =>
      change(`final ${index}`, ({ final = [] }) => ({
        final: trimmed(
          indices(Math.max(final.length, index + 1)).map((at) => (at === index ? tokens : (final[at] ?? 0))),
        ),
      }));
    return (
      <NumberField
        key={index}
        label={index ? `Or finally (${index + 1})` : "Finally"}
        empty="0"
        hint={index ? undefined : "Its tokens in the final marking, where a run may end."}
        value={shared(places, ({ final }) => final?.[index] || undefined)}
        onChange={set}
        onEmpty={set}
      />
    );
  };
  return <Paged items={indices(count + 1)}>{field}</Paged>;
}

export function FinalMarkings({ document }: { document: NetDocument }): VNode | null {
  const count = markingCount(document);
  if (!count) return null;
  const marked = (index: number): string[] =>
    document.pages.flatMap((page, depth) =>
      ownPlaces(page).flatMap(({ name, final }) => {
        const tokens = final?.[index];
        return tokens ? `${tokens > 1 ? `${tokens}·` : ""}${name}${depth ? ` (in each ${page.name})` : ""}` : [];
      }),
    );
  const remove = (index: number): void => {
    const without = (place: Place): Place => ({ ...place, final: trimmed(place.final?.toSpliced(index, 1) ?? []) });
    commit({ ...document, pages: document.pages.map((page) => ({ ...page, places: page.places.map(without) })) });
  };
  return (
    <Section title="Final markings">
      <p class="faint">They are no deadlocks, and the net is sound only if it can always reach one.</p>
      <Paged items={indices(count)}>
        {(index) => (
          <div class="row">
            <code class="grow">{listed(marked(index), 12, " + ") || "not in use"}</code>
            <IconButton icon={X} label={`Remove final marking ${index + 1}`} onClick={() => remove(index)} />
          </div>
        )}
      </Paged>
    </Section>
  );
}
