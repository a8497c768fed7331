import { click, control, nameOf, posted, press, receive, show, type } from '../common/testing';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Message, ToChat } from '../../src/messages';
import type { Answer, ChatEvent, State, ToolResult } from '../../src/protocol';
import { Chat } from './Chat';

const MARKUP = '<img src=x> [a](command:b)';
const CALL = { name: 'shell', arguments: { command: MARKUP }, id: '1', error: '' };
const ANSWER = { model: 'm', finish_reason: 'stop', tokens_out: 0 } as Answer;

const tell = (...messages: Message<ToChat>[]) => receive(...messages);
const happen = (...events: ChatEvent[]) => tell({ type: 'events', events });
const asked = (question: string): ChatEvent => ({ type: 'turn_started', question, session: 's' });
const whole = (question: string): ChatEvent[] => [
  asked(question),
  { type: 'text', text: 'Reply' },
  { type: 'turn_ended', answer: ANSWER },
];
const draft = () => (control('Message') as HTMLTextAreaElement).value;

function state(given: Partial<State> = {}): Message<ToChat> {
  const modes = ['ask', 'edit'].map((name) => ({ name, description: '' }));
  const usual = { busy: false, mode: 'ask', modes, model: 'm', changes: [] };
  return { type: 'state', state: { ...usual, ...given } as State };
}

function open(events: ChatEvent[] = []): HTMLElement {
  const page = show(<Chat />);
  tell({ type: 'health', health: { kind: 'ready' } }, state());
  tell({ type: 'transcript', session: 's', events });
  return page;
}

function send(text: string): void {
  type('Message', text);
  press('Message', 'Enter');
}

test('a message is shown at once, and once', () => {
  const page = open();
  send('Hello\r');
  assert.deepEqual(posted.at(-1), { type: 'send', text: 'Hello', withEditor: false });
  assert.equal(page.querySelector('.turns')?.textContent, 'Hello');
  happen(asked('Hello'));
  assert.equal(page.querySelector('.outgoing'), null);
});

test('the Enter that ends an IME composition sends nothing', () => {
  open();
  type('Message', '日本');
  press('Message', 'Enter', { isComposing: true });
  assert.equal(draft(), '日本');
});

test('a message that does not reach the model comes back, beside what was typed since', () => {
  const page = open();
  send('first');
  type('Message', 'second');
  tell({ type: 'unsent', text: 'first' }, state());
  assert.equal(draft(), 'first\n\nsecond');
  assert.equal(page.querySelector('.outgoing'), null);
});

test('a queued message outlives a crash, and a reload', () => {
  open([asked('q')]);
  send('also this');
  tell({ type: 'health', health: { kind: 'broken', title: 'Crashed', detail: '', fixes: [] } });
  assert.equal(draft(), 'also this');
  open([asked('q')]);
  tell({ type: 'restore', draft: '', withheld: [] });
  send('and this');
  const saved = posted.findLast(({ type }) => type === 'save');
  open();
  receive({ ...saved, type: 'restore' });
  assert.equal(draft(), 'and this');
});

test('a chip that was removed stays removed for its file', () => {
  open();
  const visit = (path: string) => tell({ type: 'editor', chip: { path, lines: [2, 3] } });
  visit('a.py');
  click('Remove a.py:2-3');
  const withEditor = ['b.py', 'a.py'].map((path) => {
    visit(path);
    send('q');
    return posted.at(-1)?.withEditor;
  });
  assert.deepEqual(withEditor, [true, false]);
});

test('the menu is worked by keys, and a late answer does not replace a newer one', () => {
  open();
  const items = (...names: string[]) =>
    names.map((name) => ({ label: name, insert: `@${name}`, detail: '' }));
  type('Message', 'see @');
  type('Message', 'see @a');
  tell({ type: 'menu', id: 2, items: items('a.py', 'ab.py') });
  tell({ type: 'menu', id: 1, items: items('z.py') });
  press('Message', 'ArrowDown');
  press('Message', 'Enter');
  assert.equal(draft(), 'see @ab.py ');
});

test("after a command's name, Enter runs it and Tab takes a subcommand", () => {
  for (const key of ['Enter', 'Tab']) {
    open();
    type('Message', '/memory ');
    const insert = '/memory delete';
    tell({ type: 'menu', id: 1, items: [{ label: insert, insert, detail: '' }] });
    press('Message', key);
    assert.equal(draft(), key === 'Tab' ? '/memory delete ' : '');
  }
});

test('an approval is answered by its buttons, by keys or in words, but not by a bare Enter', () => {
  const always = ['Always allow this prefix (project)'];
  const ways: [() => void, unknown][] = [
    [() => press('Message', 'Enter'), undefined],
    [() => press('Message', 'Enter', { ctrlKey: true }), true],
    [() => press('Message', 'Escape'), false],
    [() => ['Always allow', ...always].forEach(click), always[0]],
    [() => [type('What to do instead', 'use make'), click('Reply')], 'use make'],
  ];
  for (const [way, value] of ways) {
    open([asked('q')]);
    tell({ type: 'ask', id: 4, question: { type: 'approval', call: CALL, text: 'Run?', always } });
    way();
    assert.equal(posted.find(({ type }) => type === 'answer')?.value, value);
  }
});

test("each answer of a comparison has its own buttons, and an earlier round's have none", () => {
  const page = open();
  const options = ['Keep answer A'];
  happen(
    ...['old', 'new'].map((text): ChatEvent => ({ type: 'candidate', label: text, text, options })),
  );
  tell({
    type: 'ask',
    id: 1,
    question: { type: 'question', text: '', options: ['Done', ...options] },
  });
  const buttons = [...page.querySelectorAll('.candidate button, .card button')];
  assert.deepEqual(buttons.map(nameOf), ['old', 'new', 'Keep answer A', 'Done']);
  click('Keep answer A');
  assert.deepEqual(posted.at(-1), { type: 'answer', id: 1, value: 'Keep answer A' });
});

test('editing and rewinding count turns from the end', () => {
  open([...whole('one'), ...whole('two')]);
  happen({ type: 'notice', text: 'Between turns' });
  click('Rewind to here');
  assert.deepEqual(posted.at(-1), { type: 'rewind', turnsBack: 1 });
  click('Edit message');
  type('Edited question', 'three');
  press('Edited question', 'Enter');
  assert.deepEqual(posted.at(-1), { type: 'amend', turnsBack: 1, text: 'three' });
});

test('a long chat opens at its last turns, and draws earlier ones on demand', () => {
  const page = open(Array.from({ length: 500 }, (_, index) => whole(`q${index}`)).flat());
  assert.equal(page.querySelector('.question')?.textContent, 'q480');
  click('Show earlier turns');
  assert.equal(page.querySelector('.question')?.textContent, 'q460');
});

test('a move names both of its files, and not what the model is told', () => {
  const call = { ...CALL, name: 'move_file', arguments: { source: 'a.py', destination: 'b.py' } };
  const edit = { type: 'edited', pending: true, text: '', caution: '' } as const;
  const page = open([
    asked('Move it'),
    { type: 'tool_started', call },
    { ...edit, path: 'b.py', diff: '+x' },
    { ...edit, path: 'a.py', diff: '-x' },
    { type: 'tool_ended', call, result: { text: 'The user will review it.' } as ToolResult },
  ]);
  assert.equal(page.querySelector('.tool .fold-body')?.textContent, 'b.py+xa.py-x');
});

test('in every kind of row text stays text, and every control has a name', () => {
  const page = open([
    asked(MARKUP),
    { type: 'sources', items: [{ label: MARKUP, path: null, lines: null }] },
    { type: 'reasoning', text: MARKUP },
    { type: 'tool_started', call: { ...CALL, name: MARKUP } },
    { type: 'tool_printed', call: CALL, text: MARKUP },
    { type: 'edited', path: MARKUP, diff: `+${MARKUP}`, pending: true, text: '', caution: MARKUP },
    { type: 'todos', items: [{ text: MARKUP, status: 'pending' }] },
    { type: 'notice', text: MARKUP },
    { type: 'result', text: MARKUP, syntax: 'html' },
    { type: 'progress', id: '1', label: MARKUP, done: 1, total: 2, state: 'running' },
  ]);
  const change = { path: MARKUP, status: 'added', added: 1, removed: 0, uri: '', version: '' };
  tell(state({ busy: true, model: MARKUP, blocked: MARKUP, changes: [change] } as Partial<State>));
  tell({ type: 'ask', id: 1, question: { type: 'question', text: MARKUP, options: [MARKUP] } });
  ['Sent 1 source', 'Reasoning'].forEach(click);
  assert.ok(page.textContent.split(MARKUP).length > 15);
  assert.equal(page.querySelector('img, a'), null);
  for (const element of page.querySelectorAll('button, textarea')) assert.ok(nameOf(element));
});
