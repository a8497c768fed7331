import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const markup = 'Text must never become markup. Build elements instead.';
const network = 'The extension makes no request of its own. Ask `onyx lsp`.';

export default defineConfig(
  { ignores: ['dist', 'out'] },
  js.configs.recommended,
  {
    files: ['**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': [
        'error',
        { allowForKnownSafeCalls: [{ from: 'package', package: 'node:test', name: 'test' }] },
      ],
    },
  },
  {
    files: ['{src,webview}/**/*.{ts,tsx}'],
    ignores: ['**/*.test.*'],
    rules: {
      'no-restricted-globals': [
        'error',
        ...['fetch', 'XMLHttpRequest', 'WebSocket'].map((name) => ({ name, message: network })),
      ],
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^(node:)?(https?|http2|net|tls|dgram|dns)$', message: network }] },
      ],
      'no-restricted-syntax': [
        'error',
        { selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]', message: markup },
        {
          selector: 'Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]',
          message: markup,
        },
      ],
    },
  },
);
