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

/** With `path`, the diff is of that one file, which is named elsewhere. */
export const Diff = memo(({ text, path }: { text: string; path?: string }) => {
  const lines = diffLines(text).filter(({ kind }, index) => !path || kind !== 'file' || index > 1);
  const language = path && lines.length <= MOST_LINES_HIGHLIGHTED ? languageOf(path) : '';
  return (
    <pre class="diff">
      <div>
        {lines.map(({ kind, text }) => (
          <div class={kind}>
            {kind === 'file' || kind === 'hunk' ? (
              printable(text)
            ) : (
              <>
                <span class="sign">{text.charAt(0)}</span>
                <Highlighted code={text.slice(1)} language={language} />
              </>
            )}
          </div>
        ))}
      </div>
    </pre>
  );
});

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="plus">+{added}</span>}{' '}
      {removed > 0 && <span class="minus">−{removed}</span>}
    </span>
  );
}
