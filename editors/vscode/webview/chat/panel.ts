// All that the chat panel shows, as a pure function of its messages and the user's actions.

import type { EditorChip, Health, Message, Saved, ToChat } from '../../src/messages';
import type { ChatEvent, SavedSession, State } from '../../src/protocol';
import { type Entry, withEvents } from './entries';

export type Progress = Extract<ChatEvent, { type: 'progress' }>;

/** A message that the model has yet to get. A queued one was typed during a turn. */
export interface Outgoing {
  text: string;
  isQueued: boolean;
}

export interface Panel extends Saved {
  /** Until then, saving would overwrite what was saved before. */
  isRestored: boolean;
  health: Health;
  folders: ToChat['folders'];
  state: State | null;
  /** Null until the first transcript has come. */
  session: string | null;
  entries: Entry[];
  progress: Progress[];
  outbox: Outgoing[];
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

export function start(): Panel {
  return {
    draft: '',
    withheld: [],
    isRestored: false,
    health: { kind: 'starting' },
    folders: { folders: [], current: '' },
    state: null,
    session: null,
    entries: [],
    progress: [],
    outbox: [],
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
  return entries.some(({ kind }) => kind === 'running');
}

export function isBusy(panel: Panel): boolean {
  return Boolean(panel.state?.busy) || isRunning(panel);
}

export function reduce(panel: Panel, action: Action): Panel {
  switch (action.type) {
    case 'restore': {
      const draft = joined([action.draft, panel.draft]);
      return { ...panel, draft, withheld: action.withheld, isRestored: true };
    }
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
    case 'unsent': {
      const outbox = panel.outbox.filter(({ text }) => !action.text.includes(text));
      const draft = panel.draft === action.text ? '' : panel.draft;
      return { ...panel, outbox, draft: joined([action.text, draft]) };
    }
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
      // Onyx may have cleaned the text.
      const sent = panel.outbox.find(({ text }) => text === event.question);
      const started = sent ?? panel.outbox.find(({ isQueued }) => !isQueued);
      return { ...panel, outbox: panel.outbox.filter((outgoing) => outgoing !== started) };
    }
    case 'steered': {
      const taken = panel.outbox.find(({ text }) => text === event.text);
      return { ...panel, outbox: panel.outbox.filter((outgoing) => outgoing !== taken) };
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
  if (!isRunning(next)) return next;
  // The transcript may be the first news of this turn.
  const start = events.findLastIndex(({ type }) => type === 'turn_started');
  return events.slice(start).reduce(tracked, next);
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
