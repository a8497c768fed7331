// Each file adds its scenarios, which run in this order.

import assert from 'node:assert/strict';
import './start';
import './panel';
import './suggestions';
import './actions';
import './review';
import './git';
import './surroundings';
import './recovery';
import './folders';
import './starter';
import { scenario } from './scenario';

scenario('in all of that, the window has asked no other machine for anything', (bench) => {
  // A webview's own files have such an address, which its service worker answers.
  const own = /^https:\/\/[^/]+\.vscode-resource\.vscode-cdn\.net\//;
  const others = bench.requests.filter((url) => !own.test(url));
  assert.deepEqual(others, []);
});
