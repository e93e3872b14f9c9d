/** @jest-config-loader esbuild-register */
import type { Config } from 'jest';

const swc = {
  jsc: {
    target: 'es2022',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
  },
};

const config: Config = {
  roots: ['<rootDir>/packages', '<rootDir>/samples'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', swc] },
  moduleNameMapper: {
    '^kube-tender$': '<rootDir>/packages/core/src/index.ts',
    '^kube-tender/kinds$': '<rootDir>/packages/core/src/kinds.ts',
    '^kube-tender/testing$': '<rootDir>/packages/testing/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  globalSetup: '<rootDir>/packages/tooling/src/jest-setup.js',
  testTimeout: 60_000,
};

export default config;
