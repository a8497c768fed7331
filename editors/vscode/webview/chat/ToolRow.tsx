import { useLayoutEffect, useRef } from 'preact/hooks';
import { Alert, Fold, Icon, IconButton } from '../common/controls';
import { printable, terminalText } from '../common/format';
import { post } from '../common/host';
import { Counts, Diff, diffLines } from './markdown/Diff';
import { argumentsOf, askedDiff, lookOf, writesFiles } from './tools';
import type { Edit, Tool } from './entries';

const MOST_LINES_UNFOLDED = 30;

export function ToolRow({ row }: { row: Tool }) {
  const { call, edits, output, result, isOpen } = row;
  // The list itself is drawn at the foot of the turn.
  if (call.name === 'todo' && !result?.failed) return null;
  const { icon, verb, subject, path, lines } = lookOf(call);
  const asked = askedDiff(call);
  const diff = edits.length
    ? edits.map((edit) => edit.diff).join('')
    : result?.failed
      ? null
      : asked;
  const summary = (
    <>
      {isOpen ? <Icon name="loading" label="Running" /> : <Icon name={icon} />}
      <span class="verb clip">{printable(verb)}</span>{' '}
      <span class="subject clip">{printable(subject)}</span>{' '}
      {diff && result && <DiffCounts diff={diff} />}
      {result?.failed && <span class="failed">Failed</span>}
      {!isOpen && !result && <span class="stopped">Stopped</span>}
    </>
  );
  const open = path !== null && !result?.failed && (
    <IconButton
      icon="go-to-file"
      class="on-hover"
      label={`Open ${printable(path)}`}
      onClick={() => post({ type: 'openFile', path, lines })}
    />
  );
  const given = argumentsOf(call);
  const said = isOpen ? output : (result?.text ?? output);
  const isShell = call.name === 'shell';
  const saysTheSame = diff && !result?.failed && writesFiles(call);
  const startsOpen = diff ? !isOpen && isShort(diff) : Boolean(output || (isShell && result));
  return (
    <>
      <Fold
        class={isShell ? 'tool shell' : 'tool'}
        summary={summary}
        actions={open}
        startsOpen={startsOpen}
      >
        {edits.map((edit) => (
          <>
            {(edits.length > 1 || edit.path !== path) && (
              <p class="caption clip">{printable(edit.path)}</p>
            )}
            <Diff text={edit.diff} path={edit.path} />
          </>
        ))}
        {!edits.length && diff && <Diff text={diff} path={path ?? undefined} />}
        {!diff && (given !== subject || isShell) && given && (
          <pre class="given">{printable(given)}</pre>
        )}
        {said && !saysTheSame && <Output text={said} follows={Boolean(output) || isShell} />}
      </Fold>
      {edits.map(caution)}
    </>
  );
}

/** An edit that no tool made. It starts folded, since its code block stands above it. */
export function EditRow({ row }: { row: Edit }) {
  const summary = (
    <>
      <Icon name="edit" />
      <span class="verb">Edit</span> <span class="subject clip">{printable(row.path)}</span>{' '}
      <DiffCounts diff={row.diff} />
    </>
  );
  return (
    <>
      <Fold class="edit" summary={summary}>
        <Diff text={row.diff} path={row.path} />
      </Fold>
      {caution(row)}
    </>
  );
}

/** Outside the fold, which may be closed. */
function caution({ caution }: Edit) {
  return caution && <Alert tone="warning" text={caution} />;
}

function DiffCounts({ diff }: { diff: string }) {
  const lines = diffLines(diff);
  const count = (wanted: string) => lines.filter(({ kind }) => kind === wanted).length;
  return <Counts added={count('added')} removed={count('removed')} />;
}

/** With `follows`, it keeps its end in view, unless the user has scrolled up. */
function Output({ text, follows }: { text: string; follows: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (follows && isAtEnd.current) box.current!.scrollTop = box.current!.scrollHeight;
  }, [text]);
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <pre class="output" ref={box} onScroll={onScroll}>
      {printable(terminalText(text).trimEnd())}
    </pre>
  );
}

function isShort(diff: string): boolean {
  return diff.split('\n', MOST_LINES_UNFOLDED + 1).length <= MOST_LINES_UNFOLDED;
}
