import { Braces, Cpu, FolderOpen, LayoutGrid, Upload, Waypoints } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, type Example, type Opened } from "../api";
import { ask, attempt } from "../shell/dialogs";
import { origin } from "../store/document";
import { Button, Dialog, Segmented, type Icon } from "../ui";
import { open, server } from "./files";
import { FolderBrowser, folderOf } from "./FolderBrowser";

type Shelf = "folder" | "examples";
type Close = (opening?: () => Promise<Opened>) => void;

const SHELVES = [
  { value: "folder", label: "Folder", icon: FolderOpen },
  { value: "examples", label: "Examples", icon: LayoutGrid },
] as const;

const GENRES: { title: string; icon: Icon; pattern: RegExp }[] = [
  { title: "Nets to draw on", icon: Waypoints, pattern: /(?<!\.pn|\.prog)$/ },
  { title: "High-level nets, as text", icon: Braces, pattern: /\.pn$/ },
  { title: "Concurrent programs", icon: Cpu, pattern: /\.prog$/ },
];

function Gallery({ examples, close }: { examples: Example[]; close: Close }): VNode {
  return (
    <div class="gallery">
      {GENRES.map(({ title, icon: Glyph, pattern }) => (
        <>
          <h3>
            <Glyph size={15} /> {title}
          </h3>
          {examples
            .filter(({ name }) => pattern.test(name))
            .map(({ name, title, summary }) => (
              <button type="button" class="card" aria-label={name} onClick={() => close(() => api.openExample(name))}>
                <strong>{title}</strong>
                <span class="muted">{summary}</span>
                <code>{name}</code>
              </button>
            ))}
        </>
      ))}
    </div>
  );
}

function OpenDialog({ first, close }: { first: Shelf; close: Close }): VNode {
  const [shelf, setShelf] = useState(first);
  const [folder, setFolder] = useState(folderOf(origin.peek().path));
  const picker = useRef<HTMLInputElement>(null);
  const upload = (file: File | undefined): void => file && close(() => api.upload(file.name, file));
  const footer = (
    <div class="row grow">
      <span class="grow muted">A file from elsewhere can also be dropped on the page.</span>
      <Button icon={Upload} onClick={() => picker.current?.click()}>
        Choose a file…
      </Button>
      <input ref={picker} type="file" hidden onChange={({ currentTarget }) => upload(currentTarget.files?.[0])} />
    </div>
  );
  return (
    <Dialog title="Open" wide onClose={() => close()} footer={footer}>
      <div>
        <Segmented<Shelf> label="Source" options={SHELVES} value={shelf} onChange={setShelf} />
      </div>
      {shelf === "folder" ? (
        <FolderBrowser folder={folder} onFolder={setFolder} onFile={({ path }) => close(() => api.open(path))} />
      ) : (
        <Gallery examples={server.value?.examples ?? []} close={close} />
      )}
    </Dialog>
  );
}

export function showOpenDialog(first: Shelf): void {
  attempt(async () => {
    const opening = await ask<() => Promise<Opened>>((close) => <OpenDialog first={first} close={close} />);
    if (opening) await open(opening());
  });
}
