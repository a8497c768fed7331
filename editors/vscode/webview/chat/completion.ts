// The `@` and `/` menus, as text. Pure.

import type { MenuItem } from '../../src/protocol';

const LONGEST_WORD = 500;

/** `text` runs from the `@` or `/`, which stands at `start`, to the caret. */
export interface Word {
  start: number;
  text: string;
}

export function wordAt(draft: string, caret: number): Word | null {
  const before = draft.slice(Math.max(caret - LONGEST_WORD, 0), caret);
  const command = caret === before.length && /^\/[\w?:.-]*(?: [\w-]*)?$/.exec(before);
  const found = command || /(?<=^|[\s(])@(?:"[^"\n]*(?:\/")?|[^\s"]*)$/.exec(before);
  return found && { start: caret - found[0].length, text: found[0] };
}

/** A folder leaves the menu open, for the files in it. */
export function completed(draft: string, word: Word, { insert }: MenuItem) {
  const isFolder = /^@.*\/"?$/.test(insert);
  const after = draft.slice(word.start + word.text.length).replace(/^[\w./-]*/, '');
  const text = isFolder ? insert : `${insert.trimEnd()} `;
  return {
    draft: draft.slice(0, word.start) + text + (isFolder ? after : after.replace(/^ /, '')),
    caret: word.start + text.length,
  };
}

/** While the answer for `word` is on its way, those of an earlier answer that still fit. */
export function stillFitting(items: MenuItem[], word: Word): MenuItem[] {
  const [sign, typed] = [word.text.charAt(0), word.text.slice(1).toLowerCase()];
  return items.filter(
    ({ insert }) => insert.startsWith(sign) && insert.toLowerCase().includes(typed),
  );
}
