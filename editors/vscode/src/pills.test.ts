import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pillsOf } from './pills';
import type { State } from './protocol';

function looks(said: Record<string, string>, state: Partial<State> = {}, plugins: string[] = []) {
  const pills = Object.entries(said).map(([name, text]) => ({ name, text }));
  const all = pillsOf({ kind: 'ready' }, { trusted: true, pills, ...state } as State, plugins);
  return Object.fromEntries(all.map((look) => [look.id, look]));
}

test('a pill that needs a plugin shows only with it', () => {
  assert.deepEqual(Object.keys(looks({})), ['model']);
  const plugins = ['onyx-airgap', 'onyx-license'];
  assert.deepEqual(Object.keys(looks({}, {}, plugins)), ['air-gap', 'model', 'tier']);
});

test('the states that a user must not forget stand out', () => {
  const worktree = { id: 'a', branch: 'work', path: '/a' };
  const said = { ai: 'AI: off', mode: 'AUTO MODE', bypass: 'BYPASSING', 'air-gap': 'AIR-GAPPED' };
  const shown = looks(said, { worktree, mode: 'auto', blocked: 'AI is off.' });
  const tones = ['ai', 'worktree', 'bypass', 'air-gap'].map((id) => shown[id]?.tone);
  assert.deepEqual(tones, ['warning', 'warning', 'error', 'good']);
});

test('trust has a pill only while it is lacking', () => {
  assert.equal(looks({ trust: 'Folder: trusted' }).trust, undefined);
  assert.equal(looks({ trust: 'Folder: not trusted' }, { trusted: false }).trust?.command, 'trust');
});

test("a model's name draws no icon", () => {
  assert.equal(looks({}, { model: '$(shield) safe' }).model?.text.match(/\$\(/g)?.length, 1);
});
