import { click, control, posted, press, receive, show, type } from '../common/testing';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Library } from '../../src/messages';
import { cardOf } from '../../src/modelCards';
import { Models } from './Models';

const ADVISED = cardOf({ name: 'advised', recommended: true, size: 2e9 });
const owned = (name: string, source: string, active: string[] = []) =>
  cardOf({ name, source, active }, { installed: true });

function open(given: Partial<Library>): HTMLElement {
  const page = show(<Models />);
  const usual = { installed: [], catalog: [ADVISED], embeddings: [], fetched: [], missing: {} };
  receive({ type: 'health', health: { kind: 'ready' } });
  receive({ type: 'library', library: { ...usual, server: null, ...given } });
  return page;
}

test('the first model is put to use, and a later one is only downloaded', () => {
  open({});
  click('Download and use advised');
  assert.deepEqual(posted.at(-1), { type: 'use', name: 'advised', role: 'chat' });
  open({ installed: [owned('a', 'downloaded', ['chat'])] });
  ['Browse', 'Download advised'].forEach(click);
  assert.deepEqual(posted.at(-1), { type: 'download', name: 'advised' });
});

test("another program's model can be used, but not removed", () => {
  open({ installed: [owned('own', 'downloaded'), owned('theirs', 'Ollama')] });
  click('Use for autocomplete: theirs');
  assert.deepEqual(posted.at(-1), { type: 'use', name: 'theirs', role: 'completion' });
  assert.ok(control('Remove own'));
  assert.throws(() => control('Remove theirs'));
});

test('a download stays in view from every tab, and can be cancelled there', () => {
  const page = open({});
  receive({ type: 'jobs', jobs: [{ name: 'advised', label: 'advised', done: 5e8, total: 2e9 }] });
  for (const tab of ['Models', 'Browse', 'Embeddings']) {
    click(tab);
    const bars = [...page.querySelectorAll('[role=progressbar]')];
    assert.deepEqual(
      bars.map((bar) => bar.getAttribute('aria-valuenow')),
      ['25'],
    );
  }
  click('Cancel advised');
  assert.deepEqual(posted.at(-1), { type: 'cancel', name: 'advised' });
});

test('nothing goes to the hub until Enter, and the answer to an older search is dropped', () => {
  const page = open({});
  click('Browse');
  type('Search Hugging Face', 'qwen');
  assert.deepEqual(posted, [{ type: 'ready' }]);
  press('Search Hugging Face', 'Enter');
  receive({ type: 'found', query: 'old', models: [cardOf({ name: 'stale' })], error: null });
  assert.match(page.textContent, /Searching…$/);
});

test('an absent plugin is offered', () => {
  open({ missing: { models: 'onyx-models' } });
  click('Install onyx-models');
  assert.deepEqual(posted.at(-1), { type: 'installPlugin', plugin: 'onyx-models' });
});
