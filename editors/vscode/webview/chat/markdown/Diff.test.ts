import assert from 'node:assert/strict';
import { test } from 'node:test';
import { abridged, diffLines } from './Diff';

const HEAD = '--- a/a.sql\n+++ b/a.sql\n@@ -7,2 +9,2 @@ hunk 1\n';

test('a removed comment is not taken for the name of a file', () => {
  const kinds = diffLines(`${HEAD}--- old\r\n+++ new\n same\n`).map(({ kind }) => kind);
  assert.deepEqual(kinds, ['file', 'file', 'hunk', 'removed', 'added', 'same']);
});

test('only the indentation that every line shares is left out', () => {
  const texts = abridged(diffLines(`${HEAD}     if a:\n \n-        b\n+    b\n`)).map(
    ({ text }) => text,
  );
  assert.deepEqual(texts, ['Line 9', ' if a:', ' ', '-    b', '+b']);
});
