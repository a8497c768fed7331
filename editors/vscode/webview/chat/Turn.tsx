import { memo } from 'preact/compat';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton, isComposing } from '../common/controls';
import { printable } from '../common/format';
import { post } from '../common/host';
import { CopyButton } from './markdown/CodeBlock';
import { AnyRow, type Offer, Sources, Todos } from './rows';
import { type Entry, replyOf } from './entries';

const CAN_CONTINUE = ['length', 'cancelled', 'tool_limit', 'loop'];

/** Each takes the index of a turn. They stay the same functions, so no turn is drawn again. */
export interface TurnActions {
  rewind: (index: number) => void;
  /** False if the chat is busy. */
  amend: (index: number, text: string) => boolean;
}

interface TurnProps {
  entry: Entry;
  index: number;
  /** Whether it is the session's last turn. */
  isLast: boolean;
  actions: TurnActions;
  offer?: Offer;
}

export const Turn = memo(({ entry, index, isLast, actions, offer }: TurnProps) => {
  const { kind, question, sources, rows, todos } = entry;
  const [isEditing, setEditing] = useState(false);
  const article = useRef<HTMLElement>(null);
  const stopEditing = () => {
    article.current?.focus({ preventScroll: true });
    setEditing(false);
  };
  return (
    <article class={kind === 'command' ? 'turn command' : 'turn'} ref={article} tabIndex={-1}>
      {isEditing ? (
        <Amendment
          text={question}
          send={(text) => actions.amend(index, text)}
          close={stopEditing}
        />
      ) : (
        question && (
          <div class="asked">
            <div class="question" dir="auto">
              {printable(question)}
            </div>
            {kind === 'saved' && (
              <div class="floating on-hover when-idle">
                <IconButton icon="edit" label="Edit message" onClick={() => setEditing(true)} />
                <IconButton
                  icon="discard"
                  label="Rewind to here"
                  title="Rewind the chat and its files to before this message"
                  onClick={() => actions.rewind(index)}
                />
              </div>
            )}
          </div>
        )
      )}
      {sources.length > 0 && <Sources items={sources} />}
      {rows.map((row) => (
        <AnyRow row={row} offer={row.type === 'candidate' ? offer : undefined} />
      ))}
      {kind === 'saved' && !rows.length && <p class="caption">No reply.</p>}
      {todos.length > 0 && <Todos items={todos} />}
      {kind === 'saved' && <Footer entry={entry} isLast={isLast} />}
    </article>
  );
});

function Footer({ entry, isLast }: Pick<TurnProps, 'entry' | 'isLast'>) {
  const { answer } = entry;
  const reply = replyOf(entry);
  const reason = answer?.finish_reason ?? 'cancelled';
  const counts = answer?.tokens_out
    ? `${answer.tokens_in.toLocaleString('en')} tokens in, ${answer.tokens_out.toLocaleString('en')} out`
    : undefined;
  return (
    <div class={isLast ? 'footer' : 'footer on-hover'}>
      {reply && <CopyButton label="Copy reply" text={reply} />}
      {isLast && (
        <IconButton
          icon="refresh"
          class="when-idle"
          label="Retry"
          onClick={() => post({ type: 'retry' })}
        />
      )}
      {isLast && CAN_CONTINUE.includes(reason) && (reply || entry.rows.some(isTool)) && (
        <Button class="quiet when-idle" onClick={() => post({ type: 'continue' })}>
          Continue
        </Button>
      )}
      <span class="grow clip" title={counts}>
        {printable(answer?.model ?? '')}
      </span>
    </div>
  );
}

function isTool(row: Entry['rows'][number]): boolean {
  return row.type === 'tool';
}

function Amendment(props: { text: string; send: (text: string) => boolean; close: () => void }) {
  const [text, setText] = useState(props.text);
  const input = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const send = () => text.trim() && props.send(text.trim()) && props.close();
  const onKeyDown = (event: KeyboardEvent) => {
    if (isComposing(event)) return;
    if (event.key === 'Escape') props.close();
    else if (event.key === 'Enter' && !event.shiftKey) send();
    else return;
    event.preventDefault();
  };
  return (
    <div class="amendment">
      <div class="field">
        <textarea
          ref={input}
          aria-label="Edited question"
          dir="auto"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </div>
      <div class="buttons">
        <Button class="primary when-idle" disabled={!text.trim()} onClick={send}>
          Ask again
        </Button>
        <Button onClick={props.close}>Cancel</Button>
        <span class="caption">This replaces the chat from here on.</span>
      </div>
    </div>
  );
}
