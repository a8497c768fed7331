import { seeded } from '../common/testing';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { ChatEvent, ToolResult } from '../../src/protocol';
import { type Local, OUTPUT_KEPT, replyOf, type Tool, turnsBack, withEvents } from './entries';

type Event = ChatEvent | Local;

const call = (id: string) => ({ name: 'shell', arguments: {}, id, error: '' });
const result = (text: string) => ({ text, failed: false }) as ToolResult;
const asked = (question: string): Event => ({ type: 'turn_started', question, session: 's' });
const text = (text: string): Event => ({ type: 'text', text });
const ENDED: Event = { type: 'turn_ended', answer: null };
const EDITED: Event = { type: 'edited', path: 'a', diff: '', pending: true, text: '', caution: '' };
const EVERY_KIND: Event[] = [
  ...[asked('q'), text('a'), text('b'), ENDED, EDITED],
  { type: 'reasoning', text: 'r' },
  { type: 'retracted' },
  { type: 'reply_ended' },
  { type: 'tool_started', call: call('1') },
  { type: 'tool_printed', call: call('1'), text: 'p' },
  { type: 'tool_ended', call: call('1'), result: result('') },
  { type: 'notice', text: 'n' },
  { type: 'steered', text: 's' },
  { type: 'todos', items: [] },
  { type: 'echo', text: '/c' },
  { type: 'error', text: 'e' },
];

const turn = (...events: Event[]) => withEvents([], [asked('q'), ...events])[0]!;

test('however events are batched, the transcript is the same and the last one is untouched', () => {
  const below = seeded(7);
  for (let round = 0; round < 300; round++) {
    const events = Array.from({ length: 40 }, () => EVERY_KIND[below(EVERY_KIND.length)]!);
    const cut = below(events.length);
    const before = withEvents([], events.slice(0, cut));
    const copy = structuredClone(before);
    const after = withEvents(before, events.slice(cut));
    assert.deepEqual(after, withEvents([], events));
    assert.deepEqual(before, copy);
    assert.ok(after.filter(({ kind }) => kind === 'running').length <= 1);
  }
});

test('a token changes one row of one turn, so that nothing else is drawn again', () => {
  const before = withEvents([], [asked('1'), text('a'), ENDED, asked('2'), EDITED, text('b')]);
  const after = withEvents(before, [text('c')]);
  assert.equal(after[0], before[0]);
  assert.equal(after[1]!.rows[0], before[1]!.rows[0]);
  assert.equal(replyOf(after[1]!), 'bc');
});

test('a retraction takes back only the reply that is open', () => {
  const events: Event[] = [text('kept'), { type: 'reply_ended' }, text('thought')];
  assert.equal(replyOf(turn(...events, { type: 'retracted' }, text('new'))), 'kept\n\nnew');
});

test('a notice does not cut a code block in two', () => {
  const { rows } = turn(text('```\na'), { type: 'notice', text: 'n' }, text('b\n```'));
  assert.deepEqual(rows[0], { type: 'text', text: '```\nab\n```', isOpen: true });
});

test('nested calls with one id end from the inside, and a stop closes what is left', () => {
  const started: Event = { type: 'tool_started', call: call('1') };
  const inner: Event = { type: 'tool_ended', call: call('1'), result: result('inner') };
  const rows = turn(started, started, EDITED, inner, ENDED).rows as Tool[];
  assert.deepEqual(
    rows.map(({ isOpen, result, edits }) => [isOpen, result?.text, edits.length]),
    [
      [false, undefined, 0],
      [false, 'inner', 1],
    ],
  );
});

test("only the end of a tool's live output is held", () => {
  const printed: Event = { type: 'tool_printed', call: call('1'), text: `${'x'.repeat(15_000)}$` };
  const [row] = turn({ type: 'tool_started', call: call('1') }, printed, printed).rows as Tool[];
  assert.equal(row!.output.length, OUTPUT_KEPT);
  assert.ok(row!.output.endsWith('$'));
});

test('commands between turns do not count when the user rewinds', () => {
  const command: Event[] = [
    { type: 'echo', text: '/status' },
    { type: 'result', text: 'r', syntax: null },
  ];
  const entries = withEvents([], [asked('1'), ENDED, ...command, asked('2'), ENDED]);
  assert.deepEqual([entries.length, turnsBack(entries, 0), turnsBack(entries, 2)], [3, 2, 1]);
});
