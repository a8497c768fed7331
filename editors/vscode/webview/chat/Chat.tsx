import { useEffect, useLayoutEffect, useMemo, useReducer, useRef, useState } from 'preact/hooks';
import type { ToChat } from '../../src/messages';
import { Alert, Button, Icon, isComposing } from '../common/controls';
import { printable } from '../common/format';
import { HealthScreen } from '../common/HealthScreen';
import { post, useMessages } from '../common/host';
import { Activity } from './Activity';
import { Card } from './Card';
import { Changes, WorktreeBar } from './Changes';
import { Composer } from './Composer';
import { History, Welcome } from './History';
import { isBusy, type Panel, reduce, start, toSave } from './panel';
import { optionsInRows, replyOf, turnsBack } from './entries';
import { Transcript } from './Transcript';
import type { TurnActions } from './Turn';

export function Chat() {
  const [panel, dispatch] = useReducer(reduce, undefined, start);
  const [sends, setSends] = useState(0);
  const { health, state, folders, entries, outbox, questions, draft, chip, withheld } = panel;
  const latest = useRef(panel);
  latest.current = panel;
  const [asking] = questions;

  useMessages<ToChat>(dispatch);
  useEffect(() => {
    if (panel.isRestored) post({ type: 'save', ...toSave(panel) });
  }, [draft, withheld, outbox]);

  const focus = () => dispatch({ type: 'focus' });
  const actions = useMemo<TurnActions>(
    () => ({
      rewind(index) {
        post({ type: 'rewind', turnsBack: turnsBack(latest.current.entries, index) });
        setSends((count) => count + 1);
      },
      amend(index, text) {
        if (isBusy(latest.current)) return false;
        post({ type: 'amend', turnsBack: turnsBack(latest.current.entries, index), text });
        dispatch({ type: 'amended', text });
        setSends((count) => count + 1);
        return true;
      },
    }),
    [],
  );

  const withEditor = chip !== null && !withheld.includes(chip.path);
  useEffect(() => {
    if (/\S\s$/.test(draft.slice(-2))) post({ type: 'typing', text: draft, withEditor });
  }, [draft, withEditor]);

  function send(): void {
    if (!draft.trim() || health.kind === 'broken') return;
    post({ type: 'send', text: draft.trim(), withEditor });
    dispatch({ type: 'sent' });
    setSends(sends + 1);
    focus();
  }

  function answer(value: boolean | string): void {
    if (!asking) return;
    post({ type: 'answer', id: asking.id, value });
    dispatch({ type: 'withdraw', id: asking.id });
    focus();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.defaultPrevented || event.repeat || isComposing(event)) return;
    const isApproval = asking?.question.type === 'approval' && !panel.showsHistory;
    const isChord = event.ctrlKey || event.metaKey;
    if (isChord && event.shiftKey && event.key === 'Backspace') {
      if (state?.changes.length) event.preventDefault(); // It discards them, and spares the draft.
    } else if (!isChord && !event.altKey && /^\S$/u.test(event.key) && !panel.showsHistory) {
      if (!(event.target as Element).matches('input, textarea')) focus();
    } else if (event.key === 'Enter' && isChord && !event.shiftKey) {
      if (isApproval) answer(true);
    } else if (event.key === 'Escape') {
      if (panel.showsHistory) focus();
      else if (isApproval) answer(false);
      else if (asking || isBusy(panel)) post({ type: 'stop' });
    }
  }

  // On the window, since a control that goes away leaves the keyboard with the page itself.
  useLayoutEffect(() => {
    window.addEventListener('keydown', onKeyDown);
    return () => window.removeEventListener('keydown', onKeyDown);
  });

  const offer =
    asking?.question.type === 'question'
      ? { options: asking.question.options, choose: answer }
      : undefined;
  const isEmpty = !entries.length && !outbox.length && !isBusy(panel);
  return (
    <main class={isBusy(panel) ? 'chat busy' : 'chat'}>
      {folders.folders.length > 1 && (
        <Button
          class="quiet picker folder"
          label={`Folder: ${folders.current}`}
          onClick={() => post({ type: 'pickFolder' })}
        >
          <Icon name="root-folder" />
          <span class="clip">{folders.current}</span>
          <Icon name="chevron-down" />
        </Button>
      )}
      {panel.showsHistory ? (
        <History panel={panel} close={focus} />
      ) : !isEmpty ? (
        <Transcript key={panel.session} {...{ entries, actions, offer, sends }}>
          <Activity panel={panel} />
        </Transcript>
      ) : health.kind !== 'ready' || panel.session === null ? (
        <div class="welcome">
          <HealthScreen health={health} />
        </div>
      ) : (
        <Welcome panel={panel} showHistory={() => dispatch({ type: 'showHistory' })} />
      )}
      <div class="dock">
        {health.kind !== 'ready' && (!isEmpty || panel.showsHistory) && (
          <HealthScreen health={health} />
        )}
        {state?.blocked && <Alert tone="warning" text={state.blocked} />}
        {state?.worktree && <WorktreeBar worktree={state.worktree} />}
        {state?.changes.length ? <Changes changes={state.changes} /> : null}
        {asking && (
          <Card
            key={asking.id}
            question={asking.question}
            answer={answer}
            elsewhere={optionsInRows(entries)}
            takesFocus={!draft}
          />
        )}
      </div>
      <Composer panel={panel} dispatch={dispatch} send={send} />
      <div class="unseen" role="status">
        {printable(announcement(panel))}
      </div>
    </main>
  );
}

/** For a screen reader, which would stammer through a stream. */
function announcement(panel: Panel): string {
  const last = panel.entries.at(-1);
  if (panel.questions[0]) return 'Onyx is waiting for your answer, above the input.';
  if (isBusy(panel)) return 'Onyx is working.';
  return last?.answer && replyOf(last) ? 'Onyx has replied.' : '';
}
