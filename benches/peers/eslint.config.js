import js from '@eslint/js';
import typescript from 'typescript-eslint';

const globals = Object.fromEntries(['console', 'process', 'Headers', 'Request', 'URL'].map((name) => [name, 'readonly']));

export default [
  { ignores: ['**/target'] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ['**/*.ts'] })),
  { languageOptions: { globals } },
];
