// What the extension and its webviews say to each other. Each message is one line of a table.

import type { Approval, ChatEvent, MenuItem, Question, SavedSession, State } from './protocol';

/** A table's lines as a union, each with its name as `type`. */
export type Message<Table> = { [Name in keyof Table]: { type: Name } & Table[Name] }[keyof Table];
type Nothing = object;

export type Health =
  | { kind: 'starting' | 'ready' }
  | { kind: 'broken'; title: string; detail: string; fixes: string[] };

/** The open file, and its selected lines, counted from 1. */
export interface EditorChip {
  path: string;
  lines: [number, number] | null;
}

/** What the input keeps over a reload. The rest of the panel comes again from Onyx. */
export interface Saved {
  draft: string;
  /** The files whose chip the user has removed. */
  withheld: string[];
}

export interface ToChat {
  /** The first answer to `ready`. */
  restore: Saved;
  health: { health: Health };
  /** `folders` has several names only in a multi-root workspace. */
  folders: { folders: string[]; current: string };
  state: { state: State };
  /** Replaces the transcript. If a turn is running, its events so far are at the end. */
  transcript: { session: string; events: ChatEvent[] };
  events: { events: ChatEvent[] };
  /** A `/command` or `!command` that the user typed. A question comes as `turn_started`. */
  echo: { text: string };
  error: { text: string };
  /** What was typed has not reached the model, and goes back into the input. */
  unsent: { text: string };
  ask: { id: number; question: Question | Approval };
  /** That question no longer waits for an answer. */
  withdraw: { id: number };
  editor: { chip: EditorChip | null };
  menu: { id: number; items: MenuItem[] };
  sessions: { sessions: SavedSession[] };
  showHistory: Nothing;
  /** Puts the caret in the input, and adds `text` to it. */
  focus: { text?: string };
}

export interface FromChat {
  ready: Nothing;
  save: Saved;
  /** While a turn runs, this steers it. */
  send: { text: string; withEditor: boolean };
  /** The draft so far, after each word, so that the engine can prefill its prompt. */
  typing: { text: string; withEditor: boolean };
  stop: Nothing;
  answer: { id: number; value: boolean | string | null };
  /** `text` is the word at the caret, with its `@` or `/`. */
  menu: { id: number; text: string };
  retry: Nothing;
  continue: Nothing;
  /** `turnsBack` is 1 for the last turn. */
  amend: { turnsBack: number; text: string };
  rewind: { turnsBack: number };
  newSession: Nothing;
  listSessions: Nothing;
  resume: { id: string };
  deleteSession: { id: string };
  export: Nothing;
  setMode: { mode: string };
  pickModel: Nothing;
  pickFolder: Nothing;
  /** Whether the keyboard is in the panel, so that Ctrl+L closes it. */
  focused: { isFocused: boolean };
  worktree: { action: 'start' | 'diff' | 'apply' | 'discard' };
  copy: { text: string };
  insert: { text: string };
  /** `info` is what follows the block's opening fence. */
  apply: { code: string; info: string };
  openFile: { path: string; lines: [number, number] | null };
  openLink: { url: string };
  /** Without `path`, every change. */
  change: { action: 'open' | 'keep' | 'discard'; path?: string };
  fix: { fix: string };
}

export type Role = 'chat' | 'completion' | 'nextedit' | 'draft' | 'embeddings';
export type SearchOrder = 'popular' | 'name' | 'vram' | 'context';

/** Sizes are in bytes. */
export interface ModelCard {
  name: string;
  about: string | null;
  /** What it was made for. */
  role: Role;
  /** What it is in use for. */
  active: Role[];
  installed: boolean;
  /** Where an installed one is from: `downloaded`, `added`, `folder`, or another program. */
  source: string | null;
  size: number | null;
  /** What is fetched, where the model is then converted to its size. */
  download: number | null;
  parameters: number | null;
  context: number | null;
  /** When it was downloaded, as YYYY-MM-DD. */
  date: string | null;
  licence: string | null;
  commercial: boolean;
  recommended: boolean;
  light: boolean;
  fits: boolean;
  /** Whether the hub gives it only to those who have accepted its terms. */
  gated: boolean;
  downloads: number | null;
}

export interface Library {
  installed: ModelCard[];
  catalog: ModelCard[];
  embeddings: ModelCard[];
  /** The model server in use, as its pill names it. */
  server: string | null;
  /** The search results that have been downloaded. */
  fetched: string[];
  /** For a section whose plugin is absent, the plugin. */
  missing: { models?: string; embeddings?: string; server?: string };
}

/** A download or a switch. `total` is 0 until it is known. */
export interface Job {
  name: string;
  label: string;
  done: number;
  total: number;
}

export type ModelsTab = 'models' | 'browse' | 'embeddings';

export interface ToModels {
  health: { health: Health };
  library: { library: Library };
  /** All that are running. */
  jobs: { jobs: Job[] };
  found: { query: string; models: ModelCard[]; error: string | null };
  error: { text: string };
  showTab: { tab: ModelsTab };
}

export interface FromModels {
  ready: Nothing;
  search: { query: string; order: SearchOrder };
  download: { name: string };
  cancel: { name: string };
  use: { name: string; role: Role };
  remove: { name: string };
  addFile: Nothing;
  connect: Nothing;
  disconnect: Nothing;
  installPlugin: { plugin: string };
  fix: { fix: string };
}
