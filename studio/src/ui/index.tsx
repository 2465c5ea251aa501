/** The components that every panel and view shares. Icons come from `lucide-preact`. */

import { CircleAlert, CircleCheck, Info, LoaderCircle, TriangleAlert, X, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export type Icon = LucideIcon;
export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

interface Parent {
  children?: ComponentChildren;
}

interface ButtonProps extends Parent {
  icon?: Icon;
  kind?: "plain" | "primary" | "ghost" | "danger";
  title?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: (event: MouseEvent) => void;
}

export function Button({ icon: Glyph, kind = "plain", pressed, children, ...rest }: ButtonProps): VNode {
  return (
    <button type="button" class={`button ${kind}`} aria-pressed={pressed} {...rest}>
      {Glyph && <Glyph size={15} />}
      {children}
    </button>
  );
}

interface IconButtonProps extends Omit<ButtonProps, "children" | "title"> {
  icon: Icon;
  label: string;
  shortcut?: string;
}

export function IconButton({ icon: Glyph, label, shortcut, kind = "ghost", pressed, ...rest }: IconButtonProps): VNode {
  const title = shortcut ? `${label} (${shortcut})` : label;
  return (
    <button
      type="button"
      class={`button icon-only ${kind}`}
      aria-label={label}
      title={title}
      aria-pressed={pressed}
      {...rest}
    >
      <Glyph size={16} />
    </button>
  );
}

/** A titled block of a side panel. */
export function Section({ title, actions, children }: Parent & { title?: string; actions?: ComponentChildren }): VNode {
  return (
    <section class="section" aria-label={title}>
      {title && (
        <header>
          <h3 class="truncate">{title}</h3>
          {actions}
        </header>
      )}
      {children}
    </section>
  );
}

/** A label beside a control, which takes the class `input`. */
export function Field({
  label,
  hint,
  error,
  children,
}: Parent & { label: string; hint?: string; error?: string }): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
      {error ? <small class="error">{error}</small> : hint && <small>{hint}</small>}
    </label>
  );
}

export function Badge({ tone = "neutral", children }: Parent & { tone?: Tone }): VNode {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

const NOTICE_ICONS: Record<Tone, Icon> = {
  neutral: Info,
  accent: Info,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
};

export function Notice({ tone = "neutral", children }: Parent & { tone?: Tone }): VNode {
  const Glyph = NOTICE_ICONS[tone];
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Glyph size={15} />
      <div class="grow">{children}</div>
    </div>
  );
}

export function EmptyState({ icon: Glyph, title, children }: Parent & { icon: Icon; title: string }): VNode {
  return (
    <div class="empty-state">
      <Glyph size={22} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Spinner(): VNode {
  return <LoaderCircle class="spinner" size={15} aria-label="Working" />;
}

interface SegmentedProps<T> {
  label: string;
  options: readonly { value: T; label: string; icon?: Icon }[];
  value: T;
  onChange: (value: T) => void;
}

/** One choice among a few, as tabs. */
export function Segmented<T>({ label, options, value, onChange }: SegmentedProps<T>): VNode {
  return (
    <div class="segmented" role="tablist" aria-label={label}>
      {options.map(({ icon: Glyph, ...option }) => (
        <button
          type="button"
          role="tab"
          aria-label={option.label}
          aria-selected={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {Glyph && <Glyph size={14} />}
          <span>{option.label}</span>
        </button>
      ))}
    </div>
  );
}

interface DialogProps extends Parent {
  title: string;
  wide?: boolean;
  footer?: ComponentChildren;
  onClose: () => void;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, wide, footer, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    (
      element.querySelector<HTMLElement>("[autofocus], .dialog-body :is(input, select), footer .primary") ?? element
    ).focus();
  }, []);
  return (
    <dialog
      ref={dialog}
      class={wide ? "dialog wide" : "dialog"}
      tabIndex={-1}
      aria-label={title}
      onClose={onClose}
      onMouseDown={(event) => event.target === dialog.current && onClose()}
    >
      <header>
        <h2>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <div class="dialog-body">{children}</div>
      {footer && <footer>{footer}</footer>}
    </dialog>
  );
}
