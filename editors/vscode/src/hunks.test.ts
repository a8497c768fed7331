import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renumbered } from './hunks';
import type { ChangeDetail } from './protocol';

/** Each letter is a line, and each line that differs is a hunk. */
function change(old: string, text: string): ChangeDetail {
  const lines = [...old].flatMap((letter, line) => (letter === text[line] ? [] : [line]));
  const hunks = lines.map((line, index) => {
    const span = { oldStart: line, oldEnd: line + 1, newStart: line, newEnd: line + 1 };
    return { ...span, number: index + 1, edits: [span] };
  });
  return {
    path: 'a',
    version: old + text,
    old: [...old].join('\n'),
    new: [...text].join('\n'),
    hunks,
  };
}

test('a hunk is found again after the one above it is kept or discarded', () => {
  assert.equal(renumbered(2, change('a.b', 'A.B'), change('A.b', 'A.B')), 1);
  assert.equal(renumbered(2, change('a.b', 'A.B'), change('a.b', 'a.B')), 1);
});

test('a hunk that was settled or rewritten is not found', () => {
  assert.equal(renumbered(1, change('a.b', 'A.B'), change('A.b', 'A.B')), undefined);
  assert.equal(renumbered(2, change('a.b', 'A.B'), change('a.b', 'A.X')), undefined);
});

test("a second click never settles a hunk's twin", () => {
  assert.equal(renumbered(1, change('a.a', 'A.A'), change('A.a', 'A.A')), undefined);
  assert.equal(renumbered(1, change('a.a', 'A.a'), change('a.a', 'A.A')), undefined);
});
