// The transcript: chat events in, rows out. Pure. What an event leaves alone keeps its identity,
// so that a streaming reply redraws one row.

import type { Answer, ChatEvent, Source, Todo, ToolCall, ToolResult } from '../../src/protocol';

export const OUTPUT_KEPT = 20_000;

export type Edit = Extract<ChatEvent, { type: 'edited' }>;

export type Candidate = Extract<ChatEvent, { type: 'candidate' }>;

export interface Stream {
  type: 'text' | 'reasoning';
  text: string;
  isOpen: boolean;
}

/** One that is closed and has no result was stopped. */
export interface Tool {
  type: 'tool';
  call: ToolCall;
  isOpen: boolean;
  output: string;
  edits: Edit[];
  result?: ToolResult;
}

/** What the extension adds: a command that the user typed, and a failure. */
export type Local = { type: 'echo'; text: string } | { type: 'error'; text: string };

export type Row =
  | Stream
  | Tool
  | Candidate
  | Extract<ChatEvent | Local, { type: 'edited' | 'notice' | 'result' | 'steered' | 'error' }>;

/** A turn, or what happened between two turns. */
export interface Entry {
  /** Onyx sends the transcript again if a turn that has ended is not in the session. */
  kind: 'running' | 'saved' | 'command';
  question: string;
  sources: Source[];
  rows: Row[];
  todos: Todo[];
  answer: Answer | null;
}

export function withEvents(before: Entry[], events: (ChatEvent | Local)[]): Entry[] {
  const entries = [...before];
  let running = entries.findLastIndex(({ kind }) => kind === 'running');
  for (const event of events) {
    const last = entries.at(-1);
    if (event.type === 'echo') {
      entries.push(begun('command', event.text));
    } else if (event.type === 'turn_started') {
      if (running >= 0) entries[running] = ended(entries[running]!, null);
      // A command that only asks, as /retry does, gives way to its question.
      if (last?.kind === 'command' && !last.rows.length) entries.pop();
      running = entries.push(begun('running', event.question)) - 1;
    } else if (running >= 0) {
      entries[running] = withEvent(entries[running]!, event);
      if (event.type === 'turn_ended') running = -1;
    } else {
      const entry = last?.kind === 'command' ? last : begun('command', '');
      const changed = withEvent(entry, event);
      if (changed !== entry) entries[entries.length - Number(entry === last)] = changed;
    }
  }
  return entries;
}

/** 1 for the session's last turn. */
export function turnsBack(entries: Entry[], index: number): number {
  return entries.slice(index).filter(({ kind }) => kind === 'saved').length;
}

/** The options of a question that stand beside the answers they are about, and not on its card. */
export function optionsInRows(entries: Entry[]): string[] {
  return entries.at(-1)?.rows.flatMap((row) => (row.type === 'candidate' ? row.options : [])) ?? [];
}

/** What the model said in a turn, as Markdown. */
export function replyOf({ rows }: Entry): string {
  return rows.flatMap((row) => (row.type === 'text' ? [row.text.trim()] : [])).join('\n\n');
}

function begun(kind: Entry['kind'], question: string): Entry {
  return { kind, question, sources: [], rows: [], todos: [], answer: null };
}

function ended(entry: Entry, answer: Answer | null): Entry {
  const rows = closed(entry.rows, 'text', 'reasoning', 'tool');
  return { ...entry, kind: 'saved', rows, answer };
}

function withEvent(entry: Entry, event: ChatEvent | Local): Entry {
  switch (event.type) {
    case 'turn_ended':
      return entry.kind === 'running' ? ended(entry, event.answer) : entry;
    case 'sources':
      return { ...entry, sources: event.items };
    case 'todos':
      return { ...entry, todos: event.items };
    default: {
      const rows = withRow(entry.rows, event);
      return rows === entry.rows ? entry : { ...entry, rows };
    }
  }
}

function withRow(rows: Row[], event: ChatEvent | Local): Row[] {
  switch (event.type) {
    case 'reasoning':
      return streamed(rows, event);
    case 'text':
      return streamed(closed(rows, 'reasoning'), event);
    case 'retracted':
      return rows.filter((row) => !isOpen(row, 'text'));
    case 'reply_ended':
      return closed(rows, 'text', 'reasoning');
    case 'tool_started': {
      const tool: Tool = { type: 'tool', call: event.call, isOpen: true, output: '', edits: [] };
      return [...closed(rows, 'text', 'reasoning'), tool];
    }
    case 'tool_printed': {
      const printed = ({ output }: Tool) => ({ output: (output + event.text).slice(-OUTPUT_KEPT) });
      return withTool(rows, event.call, printed) ?? rows;
    }
    case 'tool_ended':
      return withTool(rows, event.call, () => ({ result: event.result, isOpen: false })) ?? rows;
    case 'edited':
      return (
        withTool(rows, null, ({ edits }) => ({ edits: [...edits, event] })) ?? [...rows, event]
      );
    case 'candidate': {
      // A comparison that is run again has the same options, for its new answers.
      const isOutdated = (row: Row): row is Candidate =>
        row.type === 'candidate' && row.options.some((option) => event.options.includes(option));
      return [...rows.map((row) => (isOutdated(row) ? { ...row, options: [] } : row)), event];
    }
    case 'notice':
    case 'result':
    case 'steered':
    case 'error':
      return [...rows, event];
    default:
      return rows;
  }
}

function isOpen(row: Row, ...types: (Stream | Tool)['type'][]): row is Stream | Tool {
  return 'isOpen' in row && row.isOpen && types.includes(row.type);
}

function closed(rows: Row[], ...types: (Stream | Tool)['type'][]): Row[] {
  if (!rows.some((row) => isOpen(row, ...types))) return rows;
  return rows.map((row) => (isOpen(row, ...types) ? { ...row, isOpen: false } : row));
}

/** A notice in the middle of a reply does not cut it in two. */
function streamed(rows: Row[], { type, text }: Pick<Stream, 'type' | 'text'>): Row[] {
  const index = rows.findLastIndex((row) => isOpen(row, type));
  if (index < 0) return [...rows, { type, text, isOpen: true }];
  return rows.with(index, { type, text: (rows[index] as Stream).text + text, isOpen: true });
}

/** Calls nest, and a model may give two the same id, so this is the innermost that still runs. */
function withTool(rows: Row[], call: ToolCall | null, change: (tool: Tool) => Partial<Tool>) {
  const index = rows.findLastIndex(
    (row) => row.type === 'tool' && row.isOpen && (!call || row.call.id === call.id),
  );
  const tool = rows[index] as Tool | undefined;
  return tool && rows.with(index, { ...tool, ...change(tool) });
}
