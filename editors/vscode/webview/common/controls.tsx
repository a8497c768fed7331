// The small controls that both views use. Each has a label and works from the keyboard.

import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from './format';

/** Enter also ends an IME composition. Safari tells of that only by the key code. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

export function Icon({ name, label }: { name: string; label?: string }) {
  const spin = name === 'loading' ? ' codicon-modifier-spin' : '';
  const meaning = label ? ({ role: 'img', 'aria-label': label } as const) : { 'aria-hidden': true };
  return <span class={`codicon codicon-${name}${spin}`} title={label} {...meaning} />;
}

interface ButtonProps {
  onClick: (event: MouseEvent) => void;
  class?: string;
  title?: string;
  disabled?: boolean;
}

export function IconButton(props: ButtonProps & { icon: string; label: string }) {
  const { icon, label, title = label, class: kind = '', ...rest } = props;
  return (
    <button type="button" class={`icon-button ${kind}`} aria-label={label} title={title} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function Button(props: ButtonProps & { label?: string; children: ComponentChildren }) {
  const { label, class: kind = '', ...rest } = props;
  return <button type="button" class={`button ${kind}`} aria-label={label} {...rest} />;
}

/** It has no `href`, so the browser can neither prefetch nor follow it. */
export function Link(props: { title: string; open: () => void; children: ComponentChildren }) {
  return (
    <a
      role="link"
      tabIndex={0}
      title={printable(props.title)}
      onClick={props.open}
      onKeyDown={(event) => event.key === 'Enter' && props.open()}
    >
      {props.children}
    </a>
  );
}

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  /** Controls that stand beside the summary. */
  actions?: ComponentChildren;
  /** Whether it is open until the user decides. */
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** What it holds is not drawn while it is closed. */
export function Fold({ class: kind, summary, actions, startsOpen = false, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? startsOpen;
  return (
    <div class={`fold ${kind}`}>
      <div class="fold-head">
        <button
          type="button"
          class="summary"
          aria-expanded={isOpen}
          onClick={() => choose(!isOpen)}
        >
          {summary}
          <Icon name={isOpen ? 'chevron-down' : 'chevron-right'} />
        </button>
        {actions}
      </div>
      {isOpen && <div class="fold-body">{children}</div>}
    </div>
  );
}

/** With a `total` of 0, it shows only that work goes on. */
export function ProgressBar(props: { label: string; done: number; total: number }) {
  const percent = props.total ? Math.floor((100 * props.done) / props.total) : undefined;
  return (
    <div class="bar" role="progressbar" aria-label={props.label} aria-valuenow={percent}>
      <div style={{ width: percent === undefined ? '' : `${percent}%` }} />
    </div>
  );
}

/** One of Onyx's own sentences, in which backticks mark a command. */
export function Sentence({ text }: { text: string }) {
  const parts = printable(text).split(/`([^`\n]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Alert(props: { text: string; tone: 'error' | 'warning'; close?: () => void }) {
  return (
    <div class={`alert ${props.tone}`} role="alert">
      <Icon name={props.tone} />
      <span class="grow">
        <Sentence text={props.text} />
      </span>
      {props.close && <IconButton icon="close" label="Dismiss" onClick={props.close} />}
    </div>
  );
}
