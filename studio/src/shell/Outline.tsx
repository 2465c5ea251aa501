/** The left panel: the pages, and the tree of their instances. */

import { Box, ChevronDown, ChevronRight, File, House, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Instance, Page } from "../api";
import { placeInstance, removePage, showOnPage, wouldContainItself } from "../edits/actions";
import { goTo, isInUse, net, openPage, openPath } from "../store/document";
import { IconButton, Section } from "../ui";
import { CommandButton, COMMANDS } from "./commands";

function PageRow({ page, isMain }: { page: Page; isMain: boolean }): VNode {
  const Glyph = isMain ? House : File;
  return (
    <div class="outline-row">
      <button
        type="button"
        class="list-item"
        aria-current={page === openPage.value}
        onClick={() => showOnPage(page.id)}
      >
        <Glyph size={15} />
        <span class="truncate">{page.name}</span>
      </button>
      {!isMain && (
        <IconButton icon={Trash2} label={`Delete ${page.name} and its instances`} onClick={() => removePage(page.id)} />
      )}
      {!wouldContainItself(page) && (
        <button
          type="button"
          class="button place-page"
          aria-label={`Place ${page.name} on this page`}
          title="Put an instance of it on the open page"
          onClick={() => placeInstance(page)}
        >
          Place
        </button>
      )}
    </div>
  );
}

/** `above` holds the pages that lead here, so that a page inside itself does not unfold for ever. */
function Branch({ instance, path, above }: { instance: Instance; path: string[]; above: string[] }): VNode {
  const [isChosenOpen, setOpen] = useState<boolean>();
  const page = net.value?.pages.find(({ id }) => id === instance.page);
  const children = above.includes(instance.page) ? [] : (page?.instances ?? []);
  const isOnTrail = isInUse.value && path.every((id, depth) => openPath.value[depth] === id);
  const isOpen = isChosenOpen ?? isOnTrail;
  return (
    <li>
      <div class="outline-row">
        <button
          type="button"
          class="list-item"
          aria-label={instance.name}
          aria-current={isOnTrail && path.length === openPath.value.length}
          onClick={() => goTo({ instances: path })}
        >
          <Box size={15} />
          <span class="truncate">{instance.name}</span>
          <small class="muted truncate">{page?.name}</small>
        </button>
        {children.length > 0 && (
          <IconButton
            icon={isOpen ? ChevronDown : ChevronRight}
            label={isOpen ? "Collapse" : "Expand"}
            onClick={() => setOpen(!isOpen)}
          />
        )}
      </div>
      {isOpen && <Branches instances={children} path={path} above={[...above, instance.page]} />}
    </li>
  );
}

function Branches({ instances, path, above }: { instances: Instance[]; path: string[]; above: string[] }): VNode {
  return (
    <ul class="tree">
      {instances.map((instance) => (
        <Branch key={instance.id} instance={instance} path={[...path, instance.id]} above={above} />
      ))}
    </ul>
  );
}

export function Outline(): VNode {
  const pages = net.value?.pages ?? [];
  const [main] = pages;
  return (
    <aside class="outline">
      <Section title="Pages" actions={<CommandButton command={COMMANDS.addPage} />}>
        <div>
          {pages.map((page) => (
            <PageRow key={page.id} page={page} isMain={page === main} />
          ))}
        </div>
        {pages.length === 1 && (
          <p class="faint">
            A page is a part that can be placed many times. Add one, or select some nodes and group them.
          </p>
        )}
      </Section>
      {main && main.instances.length > 0 && (
        <Section title="Instances">
          <Branches instances={main.instances} path={[]} above={[main.id]} />
        </Section>
      )}
    </aside>
  );
}
