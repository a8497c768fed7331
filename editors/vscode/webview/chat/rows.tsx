// A component for each kind of row.

import { memo } from 'preact/compat';
import type { Source, Todo } from '../../src/protocol';
import { Alert, Button, Fold, Icon, Link, Sentence } from '../common/controls';
import { counted, printable, twoColumns, withLines } from '../common/format';
import { post } from '../common/host';
import { Diff } from './markdown/Diff';
import { Highlighted } from './markdown/Highlighted';
import { Markdown } from './markdown/Markdown';
import { EditRow, ToolRow } from './ToolRow';
import type { Candidate, Row, Stream } from './entries';

const TODO_LOOKS = {
  pending: { name: 'circle-large', label: 'To do' },
  in_progress: { name: 'arrow-circle-right', label: 'In progress' },
  completed: { name: 'pass-filled', label: 'Done' },
};

/** The options of the question that waits, and how to answer it. */
export interface Offer {
  options: string[];
  choose: (option: string) => void;
}

export const AnyRow = memo(({ row, offer }: { row: Row; offer?: Offer }) => {
  switch (row.type) {
    case 'candidate':
      return <CandidateRow row={row} offer={offer} />;
    case 'text':
      return <Reply row={row} />;
    case 'reasoning':
      return <Reasoning row={row} />;
    case 'tool':
      return <ToolRow row={row} />;
    case 'edited':
      return <EditRow row={row} />;
    case 'result':
      return <Result text={row.text} syntax={row.syntax} />;
    case 'notice':
      return <Notice text={row.text} />;
    case 'steered':
      return <div class="question">{printable(row.text)}</div>;
    case 'error':
      return <Alert tone="error" text={row.text} />;
  }
});

function Reply({ row }: { row: Stream }) {
  if (!row.text.trim()) return null;
  return (
    <div class="reply">
      <Markdown text={row.text} isGrowing={row.isOpen} />
    </div>
  );
}

function Reasoning({ row }: { row: Stream }) {
  if (!row.text.trim()) return null;
  const summary = (
    <>
      <Icon name={row.isOpen ? 'loading' : 'lightbulb'} />
      {row.isOpen ? 'Thinking…' : 'Reasoning'}
    </>
  );
  return (
    <Fold class="reasoning" summary={summary}>
      {printable(row.text.trim())}
    </Fold>
  );
}

function CandidateRow({ row, offer }: { row: Candidate; offer?: Offer }) {
  return (
    <section class="candidate">
      <Fold class="" summary={<span class="grow">{printable(row.label)}</span>}>
        <Markdown text={row.text} />
      </Fold>
      <div class="buttons">
        {row.options
          .filter((option) => offer?.options.includes(option))
          .map((option) => (
            <Button onClick={() => offer?.choose(option)}>{printable(option)}</Button>
          ))}
      </div>
    </section>
  );
}

function Notice({ text }: { text: string }) {
  return (
    <p class="notice">
      <Icon name="info" />
      <span>
        <Sentence text={text} />
      </span>
    </p>
  );
}

/** A command's output. Columns stay lined up, and a sentence wraps. */
function Result({ text, syntax }: { text: string; syntax: string | null }) {
  const isTable = syntax || /\S {2,}\S/.test(text);
  const pairs = syntax ? null : twoColumns(printable(text));
  return (
    <div class="result">
      {syntax === 'markdown' ? (
        <Markdown text={text} />
      ) : syntax === 'diff' ? (
        <Diff text={text} />
      ) : pairs ? (
        <dl>
          {pairs.map(([name, value]) =>
            value ? (
              [
                <dt>{name}</dt>,
                <dd>
                  <Sentence text={value} />
                </dd>,
              ]
            ) : (
              <dt class="heading">{name}</dt>
            ),
          )}
        </dl>
      ) : isTable ? (
        <pre>
          <Highlighted code={text.trimEnd()} language={syntax ?? ''} />
        </pre>
      ) : (
        <p class="as-is">
          <Sentence text={text.trim()} />
        </p>
      )}
    </div>
  );
}

export const Sources = memo(({ items }: { items: Source[] }) => {
  const summary = (
    <>
      <Icon name="references" />
      Sent {counted(items.length, 'source')}
    </>
  );
  return (
    <Fold class="sources" summary={summary}>
      <ul>
        {items.map(({ label, path, lines }) => (
          <li>
            <Icon name={path ? 'file' : 'note'} />
            {path ? (
              <Link title={label} open={() => post({ type: 'openFile', path, lines })}>
                {printable(withLines(path, lines))}
              </Link>
            ) : (
              <span>{printable(label)}</span>
            )}
          </li>
        ))}
      </ul>
    </Fold>
  );
});

export const Todos = memo(({ items }: { items: Todo[] }) => {
  const done = items.filter(({ status }) => status === 'completed').length;
  const summary = (
    <>
      <Icon name="checklist" />
      To-do: {done} of {items.length} done
    </>
  );
  return (
    <Fold class="todos" summary={summary} startsOpen={done < items.length}>
      <ul>
        {items.map(({ text, status }) => (
          <li class={status}>
            <Icon {...TODO_LOOKS[status]} />
            <span>{printable(text)}</span>
          </li>
        ))}
      </ul>
    </Fold>
  );
});
