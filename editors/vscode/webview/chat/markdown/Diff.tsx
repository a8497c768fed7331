import { memo } from 'preact/compat';
import { printable } from '../../common/format';
import { Highlighted } from './Highlighted';
import { languageOf } from './parse';

const MOST_LINES_HIGHLIGHTED = 300;

export interface DiffLine {
  kind: 'file' | 'hunk' | 'added' | 'removed' | 'same';
  text: string;
}

/** Every line of a unified diff is kept, whatever it holds. */
export function diffLines(diff: string): DiffLine[] {
  const lines = diff.replace(/\r?\n$/, '').split(/\r?\n/);
  // Alone, `--- a` may be the removal of the comment `-- a`.
  const namesFile = (index: number) =>
    ['--- ', '+++ ', '@@'].every((start, offset) => lines[index + offset]?.startsWith(start));
  return lines.map((text, index) => {
    if (namesFile(index) || namesFile(index - 1)) return { kind: 'file', text };
    if (text.startsWith('+')) return { kind: 'added', text };
    if (text.startsWith('-')) return { kind: 'removed', text };
    return { kind: /^( |$)/.test(text) ? 'same' : 'hunk', text };
  });
}

/** For a narrow panel: no file names, plain line numbers, and no indentation that all share. */
export function abridged(lines: DiffLine[]): DiffLine[] {
  const code = lines.filter(({ kind, text }) => isCode(kind) && text.slice(1).trim());
  const indent = code.reduce(
    (least, { text }) => Math.min(least, text.slice(1).search(/[^ ]/)),
    80,
  );
  return lines
    .filter(({ kind }, index) => kind !== 'file' || index > 1)
    .map(({ kind, text }) => ({
      kind,
      text: isCode(kind)
        ? text.charAt(0) + text.slice(1 + indent)
        : text.replace(/^@@ \S+ \+(\d+).*/, (_, line: string) => `Line ${Number(line) || 1}`),
    }));
}

/** With `path`, the diff is of that one file, which is named elsewhere. */
export const Diff = memo(({ text, path }: { text: string; path?: string }) => {
  const lines = path ? abridged(diffLines(text)) : diffLines(text);
  let file = path ?? '';
  const drawn = lines.map(({ kind, text }) => {
    if (kind === 'file' && !text.endsWith('/dev/null')) file = text;
    const language = lines.length <= MOST_LINES_HIGHLIGHTED ? languageOf(file) : '';
    if (!isCode(kind)) return <div class={kind}>{printable(text)}</div>;
    return (
      <div class={kind}>
        <span class="sign">{text.charAt(0)}</span>
        <Highlighted code={text.slice(1)} language={language} />
      </div>
    );
  });
  return (
    <pre class="diff">
      <div>{drawn}</div>
    </pre>
  );
});

function isCode(kind: DiffLine['kind']): boolean {
  return kind !== 'file' && kind !== 'hunk';
}

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="plus">+{added}</span>}{' '}
      {removed > 0 && <span class="minus">−{removed}</span>}
    </span>
  );
}
