// All that the chat panel shows, as a pure function of its messages and the user's actions.

import type { EditorChip, Health, Message, ToChat } from '../../src/messages';
import type { ChatEvent, SavedSession, State } from '../../src/protocol';
import { type Entry, withEvents } from './entries';

export type Progress = Extract<ChatEvent, { type: 'progress' }>;

/** A message that the model has yet to get. A queued one was typed during a turn. */
export interface Outgoing {
  text: string;
  isQueued: boolean;
}

/** What outlives a reload. The rest comes again from the extension. */
export interface Saved {
  draft: string;
  /** The files whose chip the user has removed. */
  withheld: string[];
}

export interface Panel extends Saved {
  health: Health;
  folders: ToChat['folders'];
  state: State | null;
  /** Null until the first transcript has come. */
  session: string | null;
  entries: Entry[];
  progress: Progress[];
  outbox: Outgoing[];
  /** The running turn's question, for as long as a failure would lose it. */
  atRisk: string | null;
  questions: ToChat['ask'][];
  chip: EditorChip | null;
  menu: ToChat['menu'] | null;
  sessions: SavedSession[] | null;
  showsHistory: boolean;
  /** Goes up each time that the input should take the keyboard. */
  focus: number;
}

export type Action = Message<
  ToChat & {
    typed: { text: string };
    /** The draft has gone. */
    sent: object;
    amended: { text: string };
    toggleChip: object;
  }
>;

export function start({ draft = '', withheld = [] }: Partial<Saved>): Panel {
  return {
    draft,
    withheld,
    health: { kind: 'starting' },
    folders: { folders: [], current: '' },
    state: null,
    session: null,
    entries: [],
    progress: [],
    outbox: [],
    atRisk: null,
    questions: [],
    chip: null,
    menu: null,
    sessions: null,
    showsHistory: false,
    focus: 0,
  };
}

/** A reload ends the turn, so what is queued for it is saved as part of the draft. */
export function toSave(panel: Panel): Saved {
  const { draft, withheld } = returned(panel, ({ isQueued }) => isQueued);
  return { draft, withheld };
}

export function isRunning({ entries }: Panel): boolean {
  return entries.findLastIndex(({ kind }) => kind === 'running') >= 0;
}

export function isBusy(panel: Panel): boolean {
  return Boolean(panel.state?.busy) || isRunning(panel);
}

export function reduce(panel: Panel, action: Action): Panel {
  switch (action.type) {
    case 'health': {
      const { health } = action;
      if (health.kind === 'ready' || health.kind === panel.health.kind) return { ...panel, health };
      const stopped = drawn(panel, [{ type: 'turn_ended', answer: null }]);
      return { ...returned(stopped, () => true), health, state: null, progress: [], questions: [] };
    }
    case 'folders':
      return { ...panel, folders: action };
    case 'state': {
      const next = { ...panel, state: action.state };
      return isBusy(next) ? next : returned({ ...next, progress: [] }, ({ isQueued }) => isQueued);
    }
    case 'transcript':
      return replaced(panel, action);
    case 'events':
      return drawn(panel, action.events);
    case 'echo':
    case 'error':
      return { ...panel, entries: withEvents(panel.entries, [action]) };
    case 'unsent':
      return returned(panel, ({ text }) => text === action.text);
    case 'ask': {
      const isKnown = panel.questions.some(({ id }) => id === action.id);
      return isKnown ? panel : { ...panel, questions: [...panel.questions, action] };
    }
    case 'withdraw':
      return { ...panel, questions: panel.questions.filter(({ id }) => id !== action.id) };
    case 'editor':
      return { ...panel, chip: action.chip };
    case 'menu':
      return action.id < (panel.menu?.id ?? 0) ? panel : { ...panel, menu: action };
    case 'sessions':
      return { ...panel, sessions: action.sessions };
    case 'showHistory':
      return { ...panel, showsHistory: true };
    case 'focus': {
      const gap = action.text && /\S$/.test(panel.draft) ? ' ' : '';
      const draft = panel.draft + gap + (action.text ?? '');
      return { ...panel, draft, showsHistory: false, focus: panel.focus + 1 };
    }
    case 'typed':
      return { ...panel, draft: action.text };
    case 'sent': {
      const text = panel.draft.trim();
      const outgoing = /^[/!]/.test(text) ? [] : [{ text, isQueued: isRunning(panel) }];
      return { ...panel, draft: '', outbox: [...panel.outbox, ...outgoing] };
    }
    case 'amended':
      return { ...panel, outbox: [...panel.outbox, { text: action.text, isQueued: false }] };
    case 'toggleChip': {
      if (!panel.chip) return panel;
      const others = panel.withheld.filter((path) => path !== panel.chip?.path);
      const wasWithheld = others.length < panel.withheld.length;
      return { ...panel, withheld: wasWithheld ? others : [...others, panel.chip.path] };
    }
  }
}

function drawn(before: Panel, events: ChatEvent[]): Panel {
  const panel = events.reduce(tracked, before);
  return { ...panel, entries: withEvents(panel.entries, events) };
}

/** What an event changes outside the transcript. */
function tracked(panel: Panel, event: ChatEvent): Panel {
  switch (event.type) {
    case 'turn_started': {
      const outbox = without(panel.outbox, event.question);
      return { ...panel, outbox, atRisk: outbox === panel.outbox ? null : event.question };
    }
    case 'steered':
      return { ...panel, outbox: without(panel.outbox, event.text) };
    case 'context_use':
      return { ...panel, atRisk: null };
    case 'turn_ended': {
      const lost = event.answer ? null : panel.atRisk;
      return { ...panel, atRisk: null, draft: joined([lost ?? '', panel.draft]) };
    }
    case 'progress': {
      const others = panel.progress.filter(({ id }) => id !== event.id);
      return { ...panel, progress: event.state === 'running' ? [...others, event] : others };
    }
    default:
      return panel;
  }
}

function replaced(panel: Panel, { session, events }: ToChat['transcript']): Panel {
  const next = { ...panel, session, entries: withEvents([], events) };
  if (isRunning(next)) {
    // The transcript may be the first news of this turn.
    const news = events.slice(events.findLastIndex(({ type }) => type === 'turn_started'));
    const isKnown = isRunning(panel) && session === panel.session;
    return isKnown ? news.slice(1).reduce(tracked, next) : news.reduce(tracked, next);
  }
  // The words of the command that changed the session, such as /rewind, are not in it.
  const last = panel.entries.at(-1);
  const said = session === panel.session && last?.kind === 'command' && last.rows.at(-1);
  const isKept = said && (said.type === 'notice' || said.type === 'error');
  return isKept ? { ...next, entries: withEvents(next.entries, [said]) } : next;
}

function without(outbox: Outgoing[], text: string): Outgoing[] {
  const index = outbox.findIndex((outgoing) => outgoing.text === text);
  return index < 0 ? outbox : outbox.toSpliced(index, 1);
}

/** Puts messages that will not be sent back into the input. */
function returned(panel: Panel, isLost: (outgoing: Outgoing) => boolean): Panel {
  const lost = panel.outbox.filter(isLost);
  if (!lost.length) return panel;
  const outbox = panel.outbox.filter((outgoing) => !isLost(outgoing));
  return { ...panel, outbox, draft: joined([...lost.map(({ text }) => text), panel.draft]) };
}

function joined(texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}
