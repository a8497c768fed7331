// A question or an approval that Onyx waits on. Its choices are Onyx's own, drawn as they come.

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Approval, Question } from '../../src/protocol';
import { Button, Icon, IconButton, isComposing, Sentence } from '../common/controls';
import { printable } from '../common/format';
import { Diff } from './markdown/Diff';
import { lookOf } from './tools';

type Answer = (value: boolean | string) => void;

interface CardProps {
  question: Question | Approval;
  answer: Answer;
  /** The options that are offered in the transcript. */
  elsewhere: string[];
  /** False while the user is typing. */
  takesFocus: boolean;
}

export function Card({ question, answer, elsewhere, takesFocus }: CardProps) {
  const card = useRef<HTMLElement>(null);
  // The card, not a button, so that a stray Enter answers nothing.
  useLayoutEffect(() => {
    if (takesFocus && document.hasFocus()) card.current?.focus();
  }, []);
  const label = question.type === 'approval' ? 'Approval' : 'Question';
  return (
    <section class="card" ref={card} role="group" aria-label={label} tabIndex={-1}>
      {question.type === 'approval' ? (
        <ApprovalBody approval={question} answer={answer} />
      ) : (
        <QuestionBody {...{ question, answer, elsewhere }} />
      )}
    </section>
  );
}

function QuestionBody(props: { question: Question; answer: Answer; elsewhere: string[] }) {
  const { question, answer, elsewhere } = props;
  const choices: [string, boolean | string][] = question.options.length
    ? question.options
        .filter((option) => !elsewhere.includes(option))
        .map((option) => [option, option])
    : [
        ['Yes', true],
        ['No', false],
      ];
  return (
    <>
      <p class="as-is asking">
        <Sentence text={question.text} />
      </p>
      <div class={choices.length > 3 ? 'choices' : 'buttons'}>
        {choices.map(([label, value], index) => (
          <Choice isPrimary={!index && choices.length <= 3} choose={() => answer(value)}>
            {printable(label)}
          </Choice>
        ))}
      </div>
    </>
  );
}

function ApprovalBody({ approval, answer }: { approval: Approval; answer: Answer }) {
  const { call, text, always } = approval;
  const [showsAlways, setShowsAlways] = useState(false);
  const [sentence, setSentence] = useState('');
  const { icon, verb } = lookOf(call);
  // What would be done comes first, and the last line asks. All of it is shown.
  const cut = text.lastIndexOf('\n');
  const shown = text.slice(0, Math.max(cut, 0));
  const preview = shown.startsWith(`${call.name} `) ? shown.slice(call.name.length + 1) : shown;
  const reply = () => sentence.trim() && answer(sentence.trim());
  return (
    <>
      <h2>
        <Icon name={icon} /> <span class="clip">{printable(verb)}</span>
        <span class="caption">needs your approval</span>
      </h2>
      {preview && (
        <div class="preview">
          {shown.startsWith('--- ') ? <Diff text={shown} /> : <pre>{printable(preview)}</pre>}
        </div>
      )}
      <p class="asking">
        <Sentence text={text.slice(cut + 1)} />
      </p>
      <div class="buttons">
        <Choice isPrimary title="Allow once (Ctrl+Enter)" choose={() => answer(true)}>
          Allow
        </Choice>
        <Choice title="Deny (Escape)" choose={() => answer(false)}>
          Deny
        </Choice>
        {always.length > 0 && (
          <button
            type="button"
            class="button quiet"
            aria-expanded={showsAlways}
            onClick={() => setShowsAlways(!showsAlways)}
          >
            Always allow <Icon name={showsAlways ? 'chevron-down' : 'chevron-up'} />
          </button>
        )}
      </div>
      {showsAlways && (
        <div class="choices always">
          {always.map((choice) => (
            <Choice choose={() => answer(choice)}>{printable(choice)}</Choice>
          ))}
        </div>
      )}
      <div class="field one-line">
        <input
          aria-label="What to do instead"
          placeholder="Or say what to do instead"
          value={sentence}
          onInput={(event) => setSentence(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || isComposing(event) || !sentence.trim()) return;
            event.preventDefault();
            reply();
          }}
        />
        <IconButton icon="newline" label="Reply" disabled={!sentence.trim()} onClick={reply} />
      </div>
    </>
  );
}

interface ChoiceProps {
  choose: () => void;
  isPrimary?: boolean;
  title?: string;
  children: ComponentChildren;
}

/** The second click of a double click would answer the next card unread. */
function Choice({ choose, isPrimary, ...rest }: ChoiceProps) {
  const onClick = (event: MouseEvent) => event.detail < 2 && choose();
  return <Button class={isPrimary ? 'primary' : ''} onClick={onClick} {...rest} />;
}
