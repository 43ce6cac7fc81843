import js from '@eslint/js';
import typescript from 'typescript-eslint';

const known = (names) => ({ globals: Object.fromEntries(names.split(' ').map((name) => [name, 'readonly'])) });

export default [
  { ignores: ['**/target'] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ['**/*.ts'] })),
  { languageOptions: known('console process Headers Request URL') },
  {
    files: ['src/**', 'tests/browser/**'].map((folder) => `${folder}/*.js`),
    languageOptions: known(
      'addEventListener document fetch location navigator performance setTimeout AbortController DOMParser FormData ' +
        'HTMLInputElement PublicKeyCredential ReportingObserver URLSearchParams',
    ),
  },
];
