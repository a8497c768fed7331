// The methods that `onyx lsp` adds to the Language Server Protocol.
// Written from onyx_editor/_lsp/protocol.py by `./run python editors/generate.py`.

export const PROTOCOL_VERSION = 2;

export type ChatEvent =
  | { type: 'candidate'; label: string; text: string; options: string[] }
  | { type: 'changes'; statuses: Record<string, string> }
  | { type: 'context_use'; model: string; tokens: number; window: number }
  | { type: 'edited'; path: string; diff: string; pending: boolean; text: string; caution: string }
  | { type: 'mode_changed'; mode: string }
  | { type: 'notice'; text: string }
  | { type: 'progress'; id: string; label: string; done: number; total: number; state: 'running' | 'completed' | 'failed' }
  | { type: 'reasoning'; text: string }
  | { type: 'reply_ended' }
  | { type: 'result'; text: string; syntax: string | null }
  | { type: 'retracted' }
  | { type: 'sources'; items: Source[] }
  | { type: 'steered'; text: string }
  | { type: 'text'; text: string }
  | { type: 'todos'; items: Todo[] }
  | { type: 'tool_ended'; call: ToolCall; result: ToolResult }
  | { type: 'tool_printed'; call: ToolCall; text: string }
  | { type: 'tool_started'; call: ToolCall }
  | { type: 'turn_ended'; answer: Answer | null }
  | { type: 'turn_started'; question: string; session: string };

/** `turnsBack` is 1 for the last turn. The turns after it are rewound first. */
export interface Amendment {
  turnsBack: number;
  text: string;
}

/** The result of one turn. Token counts are summed over its requests. */
export interface Answer {
  text: string;
  model: string;
  finish_reason: string;
  tokens_in: number;
  tokens_out: number;
  tokens_cached: number;
  context: Usage[];
  tool_calls: [ToolCall, ToolResult][];
  changes: Record<string, string>;
}

/** May this call run? Return `True`, `False`, one of `always`, or what to do instead. */
export interface Approval {
  type: 'approval';
  call: ToolCall;
  text: string;
  always: string[];
}

/** The open file with its selection or cursor, one file's problems, or a terminal's output. */
export interface Attachment {
  kind: 'file' | 'problems' | 'terminal';
  uri?: string;
  range?: Range;
  text?: string;
}

/** A text of null is a file that does not exist. */
export interface ChangeDetail {
  path: string;
  version: string;
  old: string | null;
  new: string | null;
  hunks: Hunk[];
}

export interface ChangePath {
  path: string;
}

export interface ChangeSummary {
  path: string;
  uri: string;
  status: 'added' | 'modified' | 'deleted' | 'conflict';
  added: number;
  removed: number;
  version: string;
}

export interface ChatLine {
  text: string;
  attachments?: Attachment[];
}

/** `info` follows its opening fence. `uri` is the file for a block that names none. */
export interface CodeBlock {
  code: string;
  info: string;
  uri?: string;
}

export interface CommandLine {
  words: string[];
}

export interface ContextUse {
  model: string;
  tokens: number;
  window: number;
}

export interface Diagnostics {
  uri: string;
  diagnostics: unknown[];
  version?: number;
}

/** Says which project file a text came from, so that it is withdrawn if the file is hidden. Use `Excerpt.of` for quoted text, and `Excerpt(path)` for text that only draws on the file. */
export interface Excerpt {
  path: string;
  lines: [number, number] | null;
  whole: boolean;
  version: string;
  written: boolean;
}

/** `edits` are its changed lines, without the unchanged ones between them. */
export interface Hunk {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
  number: number;
  edits: Span[];
}

/** `job` is null for the chat's own. */
export interface Inquiry {
  question: Question | Approval;
  job: string | null;
}

export interface JobEvent {
  job: string;
  event: ChatEvent;
}

export interface JobLine {
  words: string[];
  job?: string;
}

/** If the command fails, this is the error's `data`. */
export interface JobResult {
  outputs: Output[];
  notices: string[];
}

export interface MenuItem {
  label: string;
  insert: string;
  detail: string;
}

export interface Mode {
  name: string;
  description: string;
}

export interface Outcome {
  textDocument: TextDocumentIdentifier;
  kind: 'completion' | 'nextEdit';
}

export interface Output {
  text: string;
  syntax: string | null;
}

export interface PartialCompletion {
  textDocument: VersionedTextDocumentIdentifier;
  insertText: string;
  range: Range;
}

export interface Pill {
  name: string;
  text: string;
}

export interface Place {
  textDocument: TextDocumentIdentifier;
  position: Position;
  invoked?: boolean;
}

export interface Position {
  line: number;
  character: number;
}

/** Return one of `options`, or with no options `True` for yes. `None` is no answer. */
export interface Question {
  type: 'question';
  text: string;
  options: string[];
}

export interface Range {
  start: Position;
  end: Position;
}

export interface Said {
  kind: 'question' | 'reply' | 'result' | 'notice' | 'changes';
  text: string;
}

/** `updated` is in seconds since 1970. */
export interface SavedSession {
  id: string;
  title: string;
  updated: number;
  turns: number;
}

/** The server's `capabilities.experimental.onyx`. */
export interface ServerFeatures {
  protocol: number;
  plugins: string[];
}

/** With no `path`, every change. `hunks` need the `version` that they were numbered in. */
export interface Settlement {
  action: 'keep' | 'discard';
  path?: string;
  version?: string;
  hunks?: number[];
}

/** One item of `Sources`. */
export interface Source {
  label: string;
  path: string | null;
  lines: [number, number] | null;
}

/** Lines count from 0, and ends are exclusive. */
export interface Span {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** Paths are from `root`, which is the worktree or else `checkout`. Both are URIs. `revision` goes up when the transcript must be fetched again. `blocked` says why AI is off, if it is. */
export interface State {
  root: string;
  checkout: string;
  trusted: boolean;
  session: string;
  title: string;
  revision: number;
  busy: boolean;
  mode: string | null;
  modes: Mode[];
  model: string | null;
  context: ContextUse | null;
  worktree: Worktree | null;
  changes: ChangeSummary[];
  pills: Pill[];
  blocked: string | null;
}

export interface Steering {
  text: string;
}

export interface TextDocumentIdentifier {
  uri: string;
}

export interface TextEdit {
  range: Range;
  newText: string;
}

/** One item of `Todos`. */
export interface Todo {
  text: string;
  status: 'pending' | 'in_progress' | 'completed';
}

/** A model's request to run a tool. */
export interface ToolCall {
  name: string;
  arguments: Record<string, unknown>;
  id: string;
  error: string;
}

/** The outcome of a call. `verdict` is allow or deny, since the user has answered any "ask". */
export interface ToolResult {
  text: string;
  verdict: Verdict;
  failed: boolean;
  excerpts: Excerpt[];
  instruction: string;
}

export interface Transcript {
  session: string;
  revision: number;
  events: ChatEvent[];
}

/** The editor's own answer. `justAsked` if the user has given it this moment. */
export interface Trust {
  trusted: boolean;
  justAsked?: boolean;
}

export interface Typed {
  text: string;
}

/** The tokens that one part of a prompt takes, and those that were cut to fit the window. */
export interface Usage {
  source: string;
  tokens: number;
  tokens_dropped: number;
}

/** A decision, with the reason that the user and the model are given. */
export interface Verdict {
  decision: 'allow' | 'ask' | 'deny';
  reason: string;
}

export interface VersionedTextDocumentIdentifier {
  version: number;
  uri: string;
}

export interface Worktree {
  id: string;
  branch: string;
  path: string;
}

export interface Requests {
  'onyx/state': [undefined, State];
  'onyx/status': [undefined, Pill[]];
  'onyx/transcript': [undefined, Transcript];
  'onyx/history': [undefined, Said[]];
  'onyx/sessions': [undefined, SavedSession[]];
  'onyx/chat': [ChatLine, null];
  'onyx/command': [CommandLine, null];
  'onyx/amend': [Amendment, null];
  'onyx/menu': [Typed, MenuItem[]];
  'onyx/redact': [Typed, string];
  'onyx/applyBlock': [CodeBlock, null];
  'onyx/change': [ChangePath, ChangeDetail | null];
  'onyx/settle': [Settlement, null];
  'onyx/run': [JobLine, JobResult];
  'onyx/trust': [Trust, boolean];
  'onyx/nextEdit': [Place, TextEdit | null];
}

export interface Notifications {
  'onyx/didType': ChatLine;
  'onyx/steer': Steering;
  'onyx/stop': undefined;
  'onyx/didAccept': Outcome;
  'onyx/didDismiss': Outcome;
  'onyx/didMoveCursor': Place;
  'onyx/didChangeDiagnostics': Diagnostics;
}

export interface ServerRequests {
  'onyx/ask': [Inquiry, boolean | string | null];
}

export interface ServerNotifications {
  'onyx/event': ChatEvent;
  'onyx/jobEvent': JobEvent;
  'onyx/didChangeState': State;
  'onyx/didNotSend': Typed;
  'onyx/output': Said;
  'onyx/partialCompletion': PartialCompletion;
}
