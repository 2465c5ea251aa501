/** One search box for the nodes of every page, and for the commands. */

import { Box, Circle, File, Square } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { showOnPage } from "../edits/actions";
import { net } from "../store/document";
import { shownPage } from "../store/model";
import { Dialog, type Icon } from "../ui";
import { COMMANDS, isEnabled, type Command } from "./commands";
import { ask, attempt } from "./dialogs";
import { CommandLabel } from "./Menu";

const MOST_RESULTS = 60;

type Result = Command & { page?: string };

function everything(): Result[] {
  const pages = net.value?.pages ?? (shownPage.value ? [shownPage.value] : []);
  const nodes = pages.flatMap((page) => {
    const result =
      (icon: Icon) =>
      ({ id, name }: { id?: string; name: string }): Result => ({
        title: name,
        icon,
        page: pages.length > 1 && id !== undefined ? page.name : undefined,
        run: () => showOnPage(page.id, id),
      });
    const itself = pages.length > 1 ? [result(File)({ name: page.name })] : [];
    return [
      ...itself,
      ...page.instances.map(result(Box)),
      ...page.places.map(result(Circle)),
      ...page.transitions.map(result(Square)),
    ];
  });
  return [
    ...nodes,
    ...Object.values<Command>(COMMANDS).filter((command) => command !== COMMANDS.search && isEnabled(command)),
  ];
}

/** Whole names first, then beginnings, then the rest. */
function matches(all: Result[], query: string): Result[] {
  const wanted = query.trim().toLowerCase();
  const rank = ({ title }: Result): number =>
    title.toLowerCase() === wanted ? 0 : title.toLowerCase().startsWith(wanted) ? 1 : 2;
  return all
    .filter(({ title }) => title.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_RESULTS);
}

function Search({ close }: { close: (chosen?: Result) => void }): VNode {
  const all = useMemo(everything, []);
  const [{ query, index }, setState] = useState({ query: "", index: 0 });
  const results = matches(all, query);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void list.current?.children[index]?.scrollIntoView({ block: "nearest" }), [index, query]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? results.length - 1 : 0;
    if (event.key === "Enter") close(results[index]);
    else if (step) setState({ query, index: (index + step) % results.length || 0 });
    else return;
    event.preventDefault();
  };
  return (
    <Dialog title="Search" onClose={() => close()}>
      <input
        class="input"
        autofocus
        aria-label="Search for"
        placeholder="A place, a transition, a page or a command"
        spellcheck={false}
        value={query}
        onInput={({ currentTarget }) => setState({ query: currentTarget.value, index: 0 })}
        onKeyDown={onKeyDown}
      />
      <div ref={list} class="search-results">
        {results.map((result, row) => (
          <button
            type="button"
            class="list-item"
            tabIndex={-1}
            aria-current={row === index}
            onClick={() => close(result)}
          >
            <CommandLabel command={result} />
            {result.page && <small class="muted truncate">{result.page}</small>}
          </button>
        ))}
        {!results.length && <p class="empty-state">Nothing has that name.</p>}
      </div>
    </Dialog>
  );
}

export function showSearch(): void {
  attempt(async () => (await ask<Result>((close) => <Search close={close} />))?.run());
}
