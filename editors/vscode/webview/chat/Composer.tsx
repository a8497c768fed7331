// The input, with its `@` and `/` menus.

import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { MenuItem } from '../../src/protocol';
import { isComposing } from '../common/controls';
import { post } from '../common/host';
import { completed, stillFitting, wordAt } from './completion';
import { Menu, moved } from './Menu';
import { type Action, isRunning, type Panel } from './panel';
import { Chip, Toolbar } from './Toolbar';

interface ComposerProps {
  panel: Panel;
  dispatch: (action: Action) => void;
  send: () => void;
}

export function Composer({ panel, dispatch, send }: ComposerProps) {
  const { draft, menu } = panel;
  const input = useRef<HTMLTextAreaElement>(null);
  /** Null when no menu should show: the input has lost the keyboard, or the user said Escape. */
  const [caret, setCaret] = useState<number | null>(null);
  const [active, setActive] = useState(0);
  const asked = useRef({ id: 0, text: '' }).current;
  const caretToSet = useRef<number | null>(null);

  const word = caret === null ? null : wordAt(draft, caret);
  const isFresh = menu?.id === asked.id && asked.text === word?.text;
  const items = word && menu ? (isFresh ? menu.items : stillFitting(menu.items, word)) : [];
  const selected = Math.min(active, items.length - 1);

  useLayoutEffect(() => {
    // Many commands run without a subcommand, so none is chosen for Enter.
    setActive(word?.text.endsWith(' ') && word.text.startsWith('/') ? -1 : 0);
    if (word) post({ type: 'menu', id: ++asked.id, text: (asked.text = word.text) });
  }, [word?.text]);
  useLayoutEffect(() => {
    if (panel.focus) input.current?.focus();
  }, [panel.focus]);
  useLayoutEffect(() => {
    if (caretToSet.current === null) return;
    input.current?.setSelectionRange(caretToSet.current, caretToSet.current);
    caretToSet.current = null;
  });

  function write(next: { draft: string; caret: number }): void {
    input.current?.focus();
    dispatch({ type: 'typed', text: next.draft });
    setCaret((caretToSet.current = next.caret));
  }

  function accept(index: number): void {
    if (word && items[index]) write(completed(draft, word, items[index]));
  }

  function mention(): void {
    const text = `${draft}${/\S$/.test(draft) ? ' ' : ''}@`;
    write({ draft: text, caret: text.length });
  }

  /** Up in an empty input brings back what was asked last, and then what came before it. */
  function recall(step: 1 | -1): boolean {
    const earlier = [...new Set(['', ...panel.entries.map(({ question }) => question).reverse()])];
    const { selectionStart } = input.current!;
    const passed = step > 0 ? draft.slice(0, selectionStart) : draft.slice(selectionStart);
    const text = earlier.includes(draft) ? earlier[earlier.indexOf(draft) + step] : undefined;
    if (text === undefined || passed.includes('\n')) return false;
    dispatch({ type: 'typed', text });
    setCaret(null);
    return true;
  }

  /** Whether the key has been used. */
  function pressed(event: KeyboardEvent): boolean {
    const { key } = event;
    if (isComposing(event) || event.shiftKey || event.altKey) return false;
    if (items.length) {
      const next = moved(selected, items.length, event);
      const isTypedOut = items[selected]?.insert.trimEnd() === word?.text;
      const accepts = key === 'Tab' || (key === 'Enter' && selected >= 0 && !isTypedOut);
      if (next !== null) setActive(next);
      else if (accepts) accept(Math.max(selected, 0));
      else if (key === 'Escape') setCaret(null);
      if (next !== null || accepts || key === 'Escape') return true;
    }
    if (key === 'ArrowUp' || key === 'ArrowDown') return recall(key === 'ArrowUp' ? 1 : -1);
    if (key !== 'Enter' || (!draft.trim() && (event.ctrlKey || event.metaKey))) return false;
    send();
    return true;
  }

  const track = () => setCaret(input.current!.selectionStart);
  return (
    <div class="composer field">
      {items.length > 0 && (
        <Menu
          id="suggestions"
          label="Suggestions"
          options={items.map((item) => ({ ...item, icon: iconOf(item) }))}
          active={selected}
          choose={accept}
        />
      )}
      <Chip panel={panel} toggle={() => dispatch({ type: 'toggleChip' })} mention={mention} />
      <textarea
        ref={input}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={items.length ? 'suggestions' : undefined}
        aria-activedescendant={selected >= 0 ? `suggestions-${selected}` : undefined}
        placeholder={isRunning(panel) ? 'Add to the task' : 'Ask, @ to attach, / for commands'}
        dir="auto"
        value={draft}
        onInput={(event) => {
          dispatch({ type: 'typed', text: event.currentTarget.value });
          track();
        }}
        onKeyDown={(event) => pressed(event) && event.preventDefault()}
        onKeyUp={({ key }) => /^(ArrowLeft|ArrowRight|Home|End)$/.test(key) && track()}
        onClick={track}
        onFocusOut={() => setCaret(null)}
      />
      <Toolbar panel={panel} send={send} />
    </div>
  );
}

function iconOf({ insert }: MenuItem): string | undefined {
  if (insert.startsWith('/')) return undefined;
  if (insert === '@problems') return 'warning';
  if (insert === '@terminal') return 'terminal';
  return /\/"?$/.test(insert) ? 'folder' : /[./]/.test(insert) ? 'file' : 'symbol-method';
}
