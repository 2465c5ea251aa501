import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, Dialog, Field, Notice } from "../ui";
import { baseName } from "./files";
import { FolderBrowser, folderOf } from "./FolderBrowser";

interface Props {
  path: string;
  extension: string;
  /** Why the document cannot be saved where it was. */
  reason?: string;
  close: (path?: string) => void;
}

export function SaveDialog({ path, extension, reason, close }: Props): VNode {
  const [folder, setFolder] = useState(folderOf(path));
  const [name, setName] = useState(baseName(path));
  const submit = (typed: string): void => {
    const file = typed.trim();
    if (file) close((folder ? `${folder}/` : "") + file + (file.endsWith(extension) ? "" : extension));
  };
  const footer = (
    <>
      <Button kind="ghost" onClick={() => close()}>
        Cancel
      </Button>
      <Button kind="primary" disabled={!name.trim()} onClick={() => submit(name)}>
        Save
      </Button>
    </>
  );
  return (
    <Dialog title="Save as" onClose={() => close()} footer={footer}>
      {reason && <Notice tone="warn">{reason}</Notice>}
      <FolderBrowser folder={folder} onFolder={setFolder} onFile={(entry) => setName(entry.name)} />
      <Field label="File name">
        <input
          class="input"
          autofocus
          spellcheck={false}
          value={name}
          onFocus={({ currentTarget }) =>
            currentTarget.setSelectionRange(0, name.endsWith(extension) ? name.length - extension.length : name.length)
          }
          onInput={({ currentTarget }) => setName(currentTarget.value)}
          onKeyDown={({ key, currentTarget }) => key === "Enter" && submit(currentTarget.value)}
        />
      </Field>
    </Dialog>
  );
}
