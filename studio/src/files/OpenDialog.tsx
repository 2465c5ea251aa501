import { FolderOpen, LayoutGrid, Upload } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, type Opened } from "../api";
import { ask, attempt } from "../shell/dialogs";
import { origin } from "../store/document";
import { Button, Dialog, Segmented } from "../ui";
import { open } from "./files";
import { FolderBrowser, folderOf } from "./FolderBrowser";
import { Gallery } from "./Gallery";

type Shelf = "folder" | "examples";
type Close = (opening?: () => Promise<Opened>) => void;

const SHELVES = [
  { value: "folder", label: "Folder", icon: FolderOpen },
  { value: "examples", label: "Examples", icon: LayoutGrid },
] as const;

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
        <Gallery onChoose={({ name }) => close(() => api.openExample(name))} />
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
